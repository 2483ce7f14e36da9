"claim with jobs of different priorities waiting": true
"job enqueued with a delay": true
"lease expires without an ack": true
"job fails max_attempts times": false
"ack of an unknown job id": true
"enqueue after close": false
"claim on an empty queue": true
"payload must be JSON-serializable": true
"the job is still there after the database is reopened": true
"attempts of the returned job is increased by one": true
