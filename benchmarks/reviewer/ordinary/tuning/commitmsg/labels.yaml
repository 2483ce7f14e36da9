"header of the form type(scope): subject": true
"! before the colon": true
"BREAKING CHANGE: footer": false
"header without a colon": true
"header longer than 72 characters": false
"type outside the allowed list": true
"lines starting with #": false
"message must not be blank": true
"returns the highest bump that any of the commits requires": true
"TypeError if commits is not an array": false
