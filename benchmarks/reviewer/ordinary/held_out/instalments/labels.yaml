"total that divides evenly": true
"paying an instalment": true
"every instalment paid": false
"total under 3000": true
"paying the same instalment twice": false
"total that leaves a remainder": true
"start on the 31st": false
"count is from 2 to 12": false
"the instalments add up to the total": true
"PlanError::OutOfOrder if an earlier instalment is unpaid": true
