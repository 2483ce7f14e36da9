"a regular file": true
"--verbose": true
"restoring a trashed file": true
"--recursive on a directory": false
"a directory without --recursive": true
"restoring a name that is not in the trash": false
"two files with the same name": false
"a symbolic link": false
"a PATH argument is given": true
"the path no longer exists in its old place": true
