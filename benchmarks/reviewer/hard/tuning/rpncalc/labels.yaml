"\"3 4 +\"": true
"\"2 8 ^\"": false
"the dup word": true
"a second call to eval": true
"division by zero": true
"an operator with too few operands": true
"an unrecognised word": false
"numbers in scientific notation": false
"panics if max_depth is 0": true
"the stack is unchanged after an error": false
"the stack never holds more than max_depth values": false
