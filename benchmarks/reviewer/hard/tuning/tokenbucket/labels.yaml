"taking 2 tokens from a bucket of 5": true
"time passes after the bucket is drained": true
"Reset on a drained bucket": false
"Take on an empty bucket": true
"asking for more than the burst size": false
"a long idle period": true
"the clock moves backwards": false
"perSecond must be above zero": true
"the bucket starts full": true
"ErrNoClock if clock is nil": false
