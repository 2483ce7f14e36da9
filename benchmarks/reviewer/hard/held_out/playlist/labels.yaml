"adding a track": true
"tracks of 180 and 240 seconds": true
"removing the current track": false
"shuffling twice with the same seed": true
"text without the #EXTM3U header": true
"jumping to a position past the end": false
"advancing from the last track with repeat on": true
"advancing from the last track with repeat off": false
"no track is lost or duplicated": true
"the track has a non-empty title": false
