"request from a listed origin": true
"preflight for an allowed method": true
"credentials enabled": false
"preflight from an unlisted origin": true
"preflight for a method that is not allowed": false
"request without an Origin header": true
"listed host on a different port": false
"origins must be a non-empty array": false
"the response has Origin in its Vary header": true
"TypeError if the wildcard origin is combined with credentials": false
