"\"feat: add login\"": true
"a type with a scope in parentheses": true
"--fix on a subject that ends with a period": true
"unknown commit type": true
"subject longer than 72 characters": false
"no blank line between subject and body": false
"merge commits": true
"lines starting with #": false
"FILE exists": true
"without --fix the file is left untouched": false
