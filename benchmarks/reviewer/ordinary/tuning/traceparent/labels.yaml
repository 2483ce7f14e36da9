"well-formed version 00 header": true
"flags 01": true
"inject into headers that already have a traceparent": false
"trace id of all zeros": true
"version ff": false
"later version with extra fields": false
"whitespace around the header": true
"parent must have a traceId": false
"the child keeps the traceId and gets a different spanId": true
"InvalidTraceparentError if an id contains uppercase hex digits": false
