"undo after a set": true
"redo after an undo": true
"several sets inside batch": true
"set called from inside a listener": false
"batch callback that throws": true
"undo with empty history": true
"more changes than depth": false
"depth must be a positive integer": true
"the redo stack is empty": true
"every subscriber has been called with the new state": true
