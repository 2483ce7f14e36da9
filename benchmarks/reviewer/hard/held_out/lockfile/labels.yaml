"acquiring a free lock": true
"releasing a held lock": true
"running a command under the lock": false
"a lock held by a live process": true
"releasing a lock owned by another process": false
"a lock left by a dead process": true
"a path with spaces": false
"the parent directory exists": true
"the exit status is that of the command": true
"the lock is released even if the command fails": false
