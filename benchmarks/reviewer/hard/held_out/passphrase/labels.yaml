"\"correct horse battery staple\"": true
"generating 4 words": true
"a custom separator": false
"a password shorter than 12 characters": true
"a password that contains the username": false
"None instead of a string": true
"the empty string": true
"one character repeated many times": false
"words is at least 3": true
"no word appears twice": false
"the score is between 0 and 4": true
