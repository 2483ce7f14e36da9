"half of the full energy left": true
"status Charging": true
"discharging below the threshold": true
"battery folder is absent": false
"non-numeric energy reading": false
"energy_now above energy_full": false
"power draw of zero": false
"time is printed as H:MM": true
"THRESHOLD must be an integer from 1 to 99": false
"status 127 if notify-send is not installed": false
