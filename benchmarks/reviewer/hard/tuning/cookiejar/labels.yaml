"\"a=1; b=2\"": true
"percent-encoded values": true
"maxAge: 3600": true
"httpOnly option": false
"a cookie name containing a space": true
"sameSite \"none\" without secure": false
"the same name twice in a header": true
"a value wrapped in double quotes": false
"TypeError when header is not a string": false
"maxAge is an integer": true
"parseCookies recovers the value from the output": true
