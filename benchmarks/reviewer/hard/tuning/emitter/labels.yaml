"emitting to a subscribed listener": true
"a once listener and two emits": true
"calling the returned unsubscribe function": true
"a \"*\" listener": false
"subscribing beyond maxListeners": true
"a listener throws": false
"emitting an event nobody listens to": false
"listener must be a function": true
"DisposedError if the emitter was disposed": false
"listeners are called in the order they were added": true
