"all nodes come back healthy": true
"--dry-run": true
"--skip with a node's name": false
"a node fails its health check": true
"unknown option": false
"blank lines and comments in the inventory": true
"node listed twice": false
"version has the form vMAJOR.MINOR.PATCH": true
"each node is drained before it is restarted": true
"exit 66 if the inventory lists no nodes": true
