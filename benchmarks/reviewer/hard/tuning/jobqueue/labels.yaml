"jobs with priorities 1 and 9": true
"peeking at a non-empty queue": true
"cancelling a waiting job": false
"pushing onto a full queue": true
"pushing a name that is already queued": false
"popping an empty queue": true
"jobs of equal priority": false
"priority is at most 100": false
"len grows by one": true
"QueueError::Closed if close has been called": true
