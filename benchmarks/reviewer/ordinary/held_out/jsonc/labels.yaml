"text with line and block comments": true
"trailing comma in an array or object": true
"config that extends a base file": true
"block comment that is never closed": false
"two configs that extend each other": false
"// inside a string literal": false
"leading byte order mark": false
"top-level value must be an object": false
"the result has no extends key": true
"ConfigNotFoundError if the extended file is missing": false
