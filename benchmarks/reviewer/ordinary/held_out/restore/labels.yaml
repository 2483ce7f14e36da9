"named snapshot and a new target": true
"snapshot name latest": true
"--only PATH": true
"--force with a non-empty target": false
"unknown snapshot name": true
"checksum mismatch": false
"latest in an empty repository": false
"TARGET must be empty unless --force is given": true
"restored files keep their permission bits": false
"exit 2 if an option is not recognised": false
