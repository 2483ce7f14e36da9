"encoding 300": true
"values below 128": true
"zigzag of -1": true
"encoding 16384": false
"input that ends in the middle of a number": true
"more than ten continuation bytes": false
"an empty slice": false
"extra bytes after the number": true
"decoding the output yields the original value": true
"positive inputs map to even numbers": false
