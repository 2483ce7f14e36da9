"undo after a push": true
"redo after an undo": true
"pushing after an undo": true
"clear()": false
"undo on a fresh history": true
"redo with nothing undone": false
"more pushes than the limit": true
"pushing a state equal to the current one": false
"limit is at least 1": false
"current is the pushed state": true
