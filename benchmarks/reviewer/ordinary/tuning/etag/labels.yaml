"plain GET": true
"If-None-Match equal to the current tag": true
"If-None-Match with a stale tag": true
"If-Match with a stale tag": false
"handler responds with a 5xx status": false
"If-None-Match of *": true
"body larger than MaxBody": false
"next is not nil": false
"equal bodies give equal tags": true
"ErrMalformedTag if a tag is not in double quotes": true
