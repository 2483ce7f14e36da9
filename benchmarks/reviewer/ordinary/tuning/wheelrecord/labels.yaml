"verify on an untouched tree": true
"file edited after RECORD was written": true
"file added after RECORD was written": false
"tree without a .dist-info directory": true
"tree with two .dist-info directories": false
"the entry for RECORD itself": true
"file name containing a comma": false
"entries are sorted by path": true
"digests carry no base64 padding": false
"UnsupportedHashError if an entry uses md5 or sha1": true
