"well-formed SRT with two blocks": true
"positive offset": true
"cues passed to to_vtt": true
"unreadable timestamp": true
"cue that ends before it starts": false
"file starting with a byte order mark": false
"negative offset larger than the first start time": false
"cues are sorted by start time": true
"TypeError if given bytes": false
"the input cues are left unchanged": false
