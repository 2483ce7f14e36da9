"caller holds every needed scope": true
"caller holds repo:*": true
"caller holds a write scope": false
"one needed scope is missing": true
"request has no auth": false
"OPTIONS preflight request": false
"scope differing only in letter case": true
"at least one scope must be given": false
"result is sorted and has no duplicates": true
"ScopeSyntaxError if a scope contains a quote or a backslash": false
