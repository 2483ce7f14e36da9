"directory of artifacts": true
"files that all match the manifest": true
"file altered after the manifest was written": true
"listed file that is absent": true
"digest that is not 64 hex characters": true
"file on disk that the manifest does not list": true
"name prefixed with the * binary marker": false
"the SHA256SUMS file itself is never listed": false
"manifest must have at least one entry": true
"ErrDuplicate if a name is listed twice": true
