"request within the balance": true
"manager approves a request": true
"approved leave is cancelled": false
"request for more days than remain": true
"dates overlapping an earlier request": false
"range that spans a weekend": true
"more than 5 unused days at year end": false
"from must not be later than to": false
"the approver's id is recorded on the request": false
"SelfApprovalError if the approver is the requester": true
