"key PORT in a file with PORT=8080": true
"a double-quoted value": true
"absent key with a default": true
"setting a key that already exists": false
"absent key and no default": true
"file is missing": false
"a value that contains \"=\"": true
"a line starting with \"export\"": false
"KEY contains only letters, digits and underscores": true
"the file keeps its permissions": false
