"section whose glob matches the path": true
"property set in both an outer and a nearer file": true
"file with root = true": false
"section header with no closing bracket": true
"indent_size of zero": false
"value unset": true
"property name in upper case": false
"path must use forward slashes": false
"tab_width defaults to indent_size when it is not given": true
"unrecognised properties are kept in extra": true
