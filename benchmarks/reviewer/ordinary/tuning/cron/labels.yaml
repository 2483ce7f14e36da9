"*/15 in the minute field": true
"weekday names such as MON-FRI": true
"@daily": true
"expression with fewer than five fields": true
"minute above 59": false
"weekday 7": true
"29 February schedule evaluated in a common year": true
"expression must be a string": false
"result is strictly later than from": true
"NeverFiresError if no calendar date matches the expression": false
