"revealing a cell with no neighbouring mines": true
"revealing a mine": true
"revealing the last safe cell": true
"coordinates outside the board": true
"any move once the game has ended": false
"revealing a flagged cell": false
"same seed used twice": false
"mines must be fewer than width × height": false
"the board holds exactly the requested number of mines": true
"the board passed in is not mutated": true
