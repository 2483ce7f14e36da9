"\"a=1&b=2\"": true
"a repeated key": true
"percent-encoded characters": true
"stringifying an array value": false
"a truncated percent escape": true
"more pairs than maxKeys": false
"a leading \"?\"": true
"a key with no equals sign": false
"keys appear in alphabetical order": true
"TypeError if a value is a nested object": false
