"activating an existing release": true
"rollback after two activations": true
"prune with more releases than keep": true
"activating a name with no directory": true
"rollback with no earlier release": false
"activating the release that is already live": false
"live release is among the oldest": false
"the name is appended to history.log": true
"exit 75 if another deploy holds the lock": false
"keep is a positive integer": true
