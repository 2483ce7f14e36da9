"log with content": true
"older generations exist": true
"--compress given": false
"log file does not exist": true
"another rotation holds the lock": false
"log smaller than --min-size": true
"--dry-run given": false
"--keep must be a positive integer": true
"the new log has the same mode as the old one": true
"exit 1 if FILE is a symbolic link": false
