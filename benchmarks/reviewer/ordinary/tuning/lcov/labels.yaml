"record with DA lines": true
"two records for one source file": false
"coverage at or above the minimum": true
"DA line before any SF line": true
"record with no end_of_record": false
"trace with no instrumented lines": false
"negative hit count": false
"result is rounded to two decimal places": true
"minimum must be between 0 and 100": true
"LcovError::BelowMinimum if coverage is under the minimum": true
