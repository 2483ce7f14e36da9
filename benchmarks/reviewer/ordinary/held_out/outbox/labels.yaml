"pending messages": true
"more pending messages than batchSize": true
"broker rejects a message": true
"message fails for the maxAttempts-th time": false
"store cannot be read": false
"nothing pending": false
"two overlapping flush calls": true
"batchSize must be a positive integer": false
"every message accepted by the broker is marked as sent": true
"RelayStoppedError if called after stop": true
