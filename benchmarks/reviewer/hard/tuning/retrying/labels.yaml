"task succeeds first time": true
"task fails twice and then succeeds": true
"an onRetry callback is given": false
"backoff for attempt 3": true
"every attempt fails": true
"signal is already aborted": false
"a very high attempt number": true
"backoff for attempt 0": false
"attempts is at least 1": true
"TypeError if task is not a function": false
