"a straight corridor": true
"a wall between start and exit": true
"diagonal moves turned on": false
"rows of different lengths": true
"a maze with no start": false
"a character other than S, E, # or .": false
"the exit is walled off": true
"two exits": false
"no cell of the path is a wall": true
"consecutive cells of the path are adjacent": true
