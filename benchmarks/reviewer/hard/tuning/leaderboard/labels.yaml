"the player with the highest score": true
"a lower score from the same player": true
"a higher score from the same player": false
"rank of a player who never submitted": true
"submitting to a closed board": false
"two players with equal scores": true
"Top(0)": false
"n larger than the number of players": true
"score is not negative": true
"entries are in descending order of score": true
"changing the returned slice does not affect the board": false
