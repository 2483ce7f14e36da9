"roster with several departments": true
"--fte": true
"--json": false
"roster lacking the dept column": false
"employee who left before the report date": true
"employee whose last day is the report date": false
"blank department": false
"employee ids must be unique": true
"contractors are excluded from every figure": false
"exit 2 if an end date is earlier than its start date": false
