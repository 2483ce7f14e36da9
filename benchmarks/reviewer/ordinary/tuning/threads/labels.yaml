"start with an anchor and a body": true
"comment that mentions a teammate": true
"reply to a resolved thread": false
"editing another person's comment": true
"reply to an unknown thread id": false
"author mentions themselves": false
"deleting the last remaining comment": false
"body is not blank": true
"ValidationError if the anchor ends before it begins": false
"resolvedBy is the acting user": true
