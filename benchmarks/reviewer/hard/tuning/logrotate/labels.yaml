"a non-empty log": true
"--gzip": true
"--keep 2 with three archives present": false
"--dry-run": true
"the file does not exist": true
"an unknown option": false
"an empty log": false
"a path with spaces": false
"N is a positive integer": true
"the original file exists and is empty": true
