"two axes": true
"exclude entry": true
"include entry that matches no combination": false
"axis with no values": true
"exclude entry naming an unknown axis": false
"more than 256 combinations": false
"value repeated within an axis": false
"jobs come back in the same order on every call": false
"n must be at least 1": true
"shard sizes differ by at most one": true
