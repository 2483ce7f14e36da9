"acquiring a free page": true
"renewing a live lease": true
"acquiring a page whose lease has run out": true
"page held by someone else": true
"renewing after expiry": false
"holder acquires the same page again": false
"releasing twice": true
"ttl is no more than one hour": true
"ErrAnonymous if user is empty": false
"the page has no holder": true
