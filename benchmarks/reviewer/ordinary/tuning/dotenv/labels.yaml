"KEY=value lines": true
"line prefixed with export": true
"${NAME} reference to an earlier key": true
"unterminated double quote": false
"reference to an undefined variable": false
"same key assigned twice": false
"# inside a quoted value": false
"file must be valid UTF-8": true
"variables already in the environment keep their values unless override is set": true
"FileNotFoundError if path does not exist": true
