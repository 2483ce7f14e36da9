"get with a digest returned by put": true
"same content put twice": true
"remove of a stored blob": false
"get with an unknown digest": true
"blob altered on disk": false
"data larger than maxBlobBytes": false
"zero-length data": false
"returns the SHA-256 of the data as lower-case hex": true
"ReadOnlyError if the store was opened read-only": false
"digest must be 64 hexadecimal characters": false
