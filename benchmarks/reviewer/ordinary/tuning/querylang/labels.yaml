"bare words separated by spaces": true
"text in double quotes": true
"word prefixed with a minus sign": false
"quote that is never closed": true
"field other than title, author or year": false
"lower-case or": true
"whitespace-only input": false
"input is at most 1024 bytes": false
"every term is lower-cased": true
"ParseError::TooDeep if parentheses nest more than 16 levels": false
