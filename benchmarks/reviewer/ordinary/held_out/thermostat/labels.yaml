"room more than half a degree below target": true
"room more than half a degree above target": true
"Away mode": false
"sensor read fails": true
"relay refuses the command": false
"reading within half a degree of target": false
"reading below 5 degrees in Off mode": false
"celsius must be between 5 and 30": true
"the reading is appended to History": true
"ErrImplausible if the reading is above 60 degrees": false
