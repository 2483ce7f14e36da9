"get of a stored key": true
"set on a full cache": true
"memoized function called twice with one argument": true
"negative ttlMs": false
"get of an entry older than ttlMs": true
"set on an existing key": true
"delete of an absent key": false
"capacity must be a positive integer": true
"onEvict receives the key and value of the dropped entry": true
"size is 0 afterwards": true
