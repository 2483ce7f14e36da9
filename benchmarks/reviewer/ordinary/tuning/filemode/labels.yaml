"octal text \"644\"": true
"u+x applied to 0o644": true
"comma-separated clauses": true
"setuid bit on an owner-executable file": false
"octal text containing 8 or 9": true
"clause with no operator": false
"a+X on a regular file with no execute bits": false
"expr must be non-empty": false
"the string is exactly nine characters long": true
"ModeError::OutOfRange if the value exceeds 0o7777": false
