"balanced entry": true
"reversing a posted entry": true
"debits and credits differ": true
"line naming an account outside the chart": true
"entry dated in a closed month": false
"same account on two lines": false
"account with no postings": false
"an entry must have at least two lines": false
"entry ids increase by one with each posting": true
"ErrAlreadyReversed if the entry was reversed before": true
