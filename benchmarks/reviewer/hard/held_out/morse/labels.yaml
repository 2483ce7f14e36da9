"\"SOS\"": true
"two words": true
"digits": false
"20 words per minute": true
"a character with no Morse code": true
"a sequence of dots and dashes that is no letter": false
"lower-case text": true
"empty text": false
"wpm is greater than zero": false
"decoding encoded upper-case text gives the original back": true
