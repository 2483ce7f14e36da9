"invoice not yet due": true
"invoice 45 days past due": true
"--customer given": false
"input file does not exist": true
"non-numeric amount": false
"partly paid invoice": true
"invoice exactly 30 days past due": false
"--as-of must be a date in YYYY-MM-DD form": true
"the last line is a TOTAL row summing each column": true
"exit status 64 if an unknown option is passed": false
