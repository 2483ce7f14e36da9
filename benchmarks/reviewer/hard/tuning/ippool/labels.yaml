"first lease from \"10.0.0.0/24\"": true
"a client that asks twice": true
"a released address": true
"a /28 network": false
"every address is in use": true
"releasing an address outside the network": false
"malformed CIDR": true
"an IPv6 prefix": false
"client is not empty": false
"Free decreases by one for a new client": true
