"reserve with enough stock": true
"release of an active hold": true
"commit of an active hold": false
"quantity above what is available": true
"SKU not in the catalogue": false
"same order reserves the same SKU twice": false
"reserving the last unit": true
"qty must be a positive integer": false
"the hold expires 15 minutes after it is created": false
"HoldExpired if the hold has lapsed": true
