"a reading well below the target": true
"a reading well above the target": false
"100 degrees Celsius": true
"away mode": true
"a NaN reading": true
"an unknown mode name": false
"a reading within half a degree of the target": true
"-40 degrees Celsius": false
"the target is between 5 and 30": true
"holds at most 100 readings": false
