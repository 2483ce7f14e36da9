"valid German number": true
"Pretty on a parsed number": true
"wrong check digits": true
"too short for its country": true
"unrecognised country prefix": true
"lower-case input with spaces": true
"empty string": false
"ErrCharacter if the input contains punctuation": true
"the result is accepted by Parse": false
"only the country code and the last four characters are visible": true
