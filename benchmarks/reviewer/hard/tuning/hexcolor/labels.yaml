"\"#ff8000\"": true
"three-digit shorthand": true
"mixing black and white at 0.5": false
"no leading hash": true
"a non-hex character": false
"five digits": true
"upper-case digits": false
"weight of 0.0": true
"weight lies between 0 and 1": true
"the output is always 7 characters long": true
