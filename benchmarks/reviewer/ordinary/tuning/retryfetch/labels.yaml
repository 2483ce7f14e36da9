"200 on the first attempt": true
"503 followed by 200": true
"429 with a Retry-After header": true
"every attempt answers 5xx": true
"signal aborted during backoff": false
"404 response": false
"POST without an Idempotency-Key header": false
"attempts must be a positive integer": true
"no single wait is longer than 30 seconds": false
"TypeError if url is not absolute": true
