"YAML header between --- lines": true
"TOML header between +++ lines": true
"tags written as one comma-separated string": false
"opening fence that is never closed": true
"date that is not ISO 8601": false
"file with no header": true
"leading byte order mark": false
"src must be valid UTF-8": true
"ErrDuplicateKey if the header sets a key twice": false
"parsing the output gives back an equal Page": false
