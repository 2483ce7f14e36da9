"5 of 10": true
"a finished job": true
"BAR_CHAR is set": false
"25 of 100 after 10 seconds": true
"a count that is not a number": true
"a width below 3": false
"done exceeds total": true
"an estimate before any progress": false
"total is greater than zero": true
"the result is rounded down": true
"the output has no trailing newline": false
