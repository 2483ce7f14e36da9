"add with a user and one command": true
"--nopasswd flag": true
"remove for a user who has a rule": false
"account does not exist": true
"visudo rejects the new rule": true
"user name containing a dot": false
"same rule added twice": false
"each command must be an absolute path": true
"the drop-in has mode 0440": true
"exit 73 if the drop-in directory is not writable": false
