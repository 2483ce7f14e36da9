"two subscribers on one topic": true
"pattern orders.*": true
"Cancel on a subscription": false
"Publish after Close": true
"Publish to a topic containing a wildcard": false
"subscriber buffer is full": true
"topic with no subscribers": true
"buffer must be at least 1": false
"ErrInvalidPattern if the pattern has an empty segment": true
"returns the number of subscribers that received the message": true
