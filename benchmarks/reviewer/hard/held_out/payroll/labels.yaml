"40 hours at a rate of 20": true
"hours beyond 40": true
"a holiday shift": false
"an employee enrolled in the pension plan": true
"negative hours": true
"more than 168 hours in a week": false
"no hours worked": true
"a fraction of a cent": false
"rate is positive": false
"net plus deductions equals gross": true
"InactiveError if the employee has left the company": true
