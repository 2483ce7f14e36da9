"first call for a series": true
"later call for the same series and year": true
"peek_number": true
"voiding an issued number": true
"counter file holding something other than digits": true
"first call in a new year": true
"counter at 9999": false
"SERIES must consist of upper-case letters": true
"the lock directory is removed on return": false
"status 1 if the number was never issued": false
