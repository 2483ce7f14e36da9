"create in a directory of files": true
"verify on an untouched directory": true
"--quiet": false
"a file edited after create": true
"a file deleted after create": false
"verify without a MANIFEST": true
"file names with spaces": true
"symbolic links": false
"DIR is a directory": false
"MANIFEST does not list itself": true
