"\"IN 08:30\"": true
"shift of six hours or less": true
"shift longer than six hours": true
"clock-in with no clock-out": true
"two clock-ins in a row": true
"shift that crosses midnight": false
"no punches": false
"the direction must be IN or OUT": true
"ClockError::BadTime if the hour is above 23": false
"the first punch must be a clock-in": false
