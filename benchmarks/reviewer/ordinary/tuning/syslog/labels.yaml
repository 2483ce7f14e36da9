"priority <165>": true
"structured data element": true
"timestamp with a numeric offset": false
"priority above 191": true
"version other than 1": false
"hostname given as -": false
"text beginning with a byte order mark": false
"line must be bytes": false
"bytes of an incomplete last frame are returned unchanged as the remainder": true
"FrameTooLargeError if a declared length exceeds 8192": false
