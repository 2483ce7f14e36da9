"fifth failure in a row": true
"successful sign-in after some failures": false
"unlock by an administrator": false
"check on a locked account": true
"unlock of an account that is not locked": false
"lock period has run out": false
"usernames that differ only in case": true
"max_failures must be at least 1": true
"the owner is notified exactly once per lock": true
"ValueError if username is blank": false
