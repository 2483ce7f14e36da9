"advance in the middle of the queue": true
"advance on the last track with Repeat::All": false
"total_secs of several tracks": true
"pushing a track that is already queued": true
"removing an index past the end": true
"advance on the last track with repeat off": true
"removing the playing track": false
"track length must be non-zero": false
"QueueError::Full if the queue is at its limit": false
"the queue holds the same tracks as before": true
