"upgrade halfway through the period": true
"downgrade to a cheaper plan": true
"plans priced in different currencies": true
"change date after the period ends": false
"new plan is the same as the old one": false
"change on the first day of the period": false
"February of a leap year": false
"plan prices must not be negative": true
"net equals charge minus credit": true
"TypeError if the change date is a datetime": false
