"recipient who prefers push": true
"template with placeholders": true
"push delivery fails": true
"every channel fails": false
"placeholder missing from the data": false
"muted topic": true
"urgent message during quiet hours": false
"message body must not be empty": false
"push text is at most 178 characters long": false
"substituted values are HTML-escaped": false
