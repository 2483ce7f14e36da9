"every line matches": true
"bank line absent from the cash book": true
"cash book line absent from the statement": false
"same reference with different amounts": true
"reference repeated within one file": true
"difference within the -t tolerance": false
"files with CRLF line endings": false
"exactly two input files must be given": true
"exit status is 1 whenever a difference is reported": true
"exit 4 if the report path is not writable": false
