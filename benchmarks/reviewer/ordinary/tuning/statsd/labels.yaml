"incr with only a name": true
"tags given": true
"timing with a timedelta": false
"metric name containing : or |": false
"sink raises OSError": true
"negative gauge value": false
"next line would overflow max_packet": true
"rate must be greater than 0 and at most 1": false
"the buffer is empty": true
"ClientClosedError if called after close()": false
