"Get after Put": true
"Put into a full cache": true
"Delete of a stored key": false
"Put with an existing key": true
"Get of a key never stored": true
"Put with an empty key": false
"Purge on a populated cache": false
"capacity must be positive": true
"a new cache is empty": true
"ErrClosed if the cache has been closed": false
