"Create with a valid record": true
"List on a populated zone": true
"record with TTL left at zero": false
"List on an unknown zone": true
"server answers 429": true
"server answers 409 to Create": false
"Delete of a record that is already gone": true
"the value of an A record must be an IPv4 address": true
"the request carries the token as a bearer Authorization header": true
"context.Canceled if the context is cancelled": false
