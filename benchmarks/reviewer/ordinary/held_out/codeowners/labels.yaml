"path matched by an extension pattern": true
"path matched by several rules": true
"pattern ending in a slash": true
"owner that is neither a handle nor an email address": true
"pattern starting with !": false
"path that no rule matches": true
"escaped space in a pattern": false
"each rule records its 1-based line number": false
"the reader's error, wrapped, if reading fails": true
"path must not be empty": false
