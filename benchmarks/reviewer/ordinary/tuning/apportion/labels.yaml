"total that divides exactly": true
"weights of 70 and 30": true
"empty list of weights": true
"every weight is zero": false
"100 cents split three ways": true
"negative total": false
"one weight of zero among others": true
"parts must be at least 1": true
"the shares add up to the total": true
"SplitError::Overflow if total times a weight does not fit in an i64": false
