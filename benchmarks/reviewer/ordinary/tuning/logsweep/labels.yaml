".log file older than DAYS": true
".log file newer than DAYS": true
"archive older than DAYS": true
"directory that does not exist": true
"gzip fails": false
"file name containing spaces": false
"symbolic link to a log": false
"DAYS must be a non-negative integer": false
"an archive keeps the modification time of its log": false
"prints the number of files removed": false
