"a new game": true
"three X marks in the top row": true
"three O marks on a diagonal": false
"a hint when the opponent threatens to win": true
"playing an occupied cell": true
"playing after the game is won": false
"a full board without a line": true
"a hint on an empty board": false
"cell is between 0 and 8": true
"the game passed in is not modified": true
