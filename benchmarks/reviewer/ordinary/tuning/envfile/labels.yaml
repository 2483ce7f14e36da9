"{{NAME}} with NAME set": true
"{{NAME|fallback}} with NAME unset": false
"output file already exists": false
"unset variable with no fallback": true
"template file does not exist": false
"value containing & or /": true
"comment lines": false
"the output's directory exists": true
"the output file has mode 600": true
"exit 5 if a key is defined twice in the template": false
