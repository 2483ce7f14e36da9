"two connecting legs": true
"legs in different time zones": true
"leg leaving from an airport other than the previous arrival": true
"connection shorter than 45 minutes": true
"no legs": true
"direct flight": false
"wait that passes local midnight": false
"airport codes must be three upper-case letters": true
"legs are ordered by departure": false
"ErrBadLeg if a leg arrives before it departs": false
