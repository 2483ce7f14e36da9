"three calls in quick succession": true
"calls with different arguments": true
"leading: true": true
"flush while a call is pending": false
"a string in place of fn": true
"maxWait smaller than wait": false
"cancel before the wait is over": true
"a wait of 0": false
"wait is not negative": false
"fn is called with the caller's this": false
"is false once fn has run": true
