"\"4KiB\"": true
"a fractional amount, such as \"1.5MB\"": true
"\"1GiB\"": false
"humanizing 1536 bytes": true
"an unrecognised suffix": true
"a negative amount": false
"digits with no suffix": true
"humanizing with precision 0": false
"the result is always an int": true
"OverflowError if the size exceeds 2**63 bytes": false
"count is an integer": true
