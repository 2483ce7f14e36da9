"advance reaches a timer's deadline": true
"repeating timer": true
"cancelled timer": true
"scheduling on a wheel at capacity": true
"cancel of a timer that has already fired": false
"timers with the same deadline": false
"next_deadline with nothing scheduled": false
"period must be non-zero": false
"TimerError::TooFar if delay exceeds MAX_DELAY": true
"now() has moved forward by ticks": true
