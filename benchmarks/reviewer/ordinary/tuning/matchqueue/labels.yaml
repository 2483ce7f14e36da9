"two players within 100 rating points": true
"players 250 points apart who have waited 30 seconds": true
"several eligible opponents": false
"joining while already queued": true
"leaving without having joined": false
"a lone player": true
"player waiting longer than five minutes": false
"rating must not be negative": false
"ErrFull if the queue is at capacity": true
"matched players are no longer in the queue": true
