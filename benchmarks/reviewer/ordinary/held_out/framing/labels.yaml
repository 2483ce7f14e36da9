"one complete frame": true
"two frames in a single feed": true
"frame split across feeds": true
"payload byte changed in transit": true
"version byte other than 1": false
"empty payload": false
"payload is at most MAX_PAYLOAD bytes": true
"output is exactly 9 bytes longer than the payload": true
"the bytes of a returned frame are removed from the buffer": true
"FrameError::Truncated if a partial frame is still buffered": false
