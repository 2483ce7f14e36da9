"well-formed file": true
"bad row with on_error=\"skip\"": true
"header lacks a schema column": true
"non-numeric text in an int column": true
"row with more fields than the header": false
"file starting with a UTF-8 BOM": false
"empty cell": false
"delimiter must be a single character": false
"records contain only the columns named in the schema": true
"FileNotFoundError if path does not exist": false
