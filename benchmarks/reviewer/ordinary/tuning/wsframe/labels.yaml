"unmasked text frame": true
"masked frame": true
"encoding a payload of 126 bytes": false
"reserved bit set": true
"ping frame without the FIN bit": false
"buffer ends before the declared length": true
"frame of length zero": true
"a control frame's payload must be at most 125 bytes": false
"the returned count equals the header length plus the payload length": true
"ErrInvalidUTF8 if a final text frame is not valid UTF-8": false
