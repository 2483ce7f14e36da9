"put on an existing key": true
"keys with a prefix": true
"compact after many overwrites": false
"put_if with a stale version": true
"put_if on a missing key": false
"get of a key never written": false
"deleted key after reopening": false
"key must not be empty": false
"live keys keep their values": true
"StoreError::Io if dir is a regular file": false
