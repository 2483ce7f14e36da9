"elapsed time equal to one half-life": true
"noise-free exponential readings": true
"half_life_of(\"F-18\")": true
"nuclide missing from the table": true
"fewer than three readings": false
"t = 0": true
"a reading of zero counts": false
"half_life must be positive": true
"r_squared is within [0, 1]": false
"ValueError if times and counts differ in length": true
