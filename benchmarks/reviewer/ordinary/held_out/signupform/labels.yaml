"all fields filled in correctly": true
"submit with valid values": true
"email without an @": true
"password shorter than 10 characters": false
"confirmation that differs from the password": true
"age of exactly 16": false
"second submit while the first is pending": true
"email is trimmed and lower-cased": true
"terms must be accepted": false
"SubmitError if save rejects": false
