"straight-line method": true
"double-declining method": false
"disposal for more than book value": false
"unknown method name": false
"salvage value above cost": true
"useful life of one year": false
"amount that does not divide evenly by the life": true
"useful life must be at least one year": true
"the last row's book value equals the salvage value": true
"ValueError if proceeds are negative": false
