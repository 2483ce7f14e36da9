"\"90s\"": true
"hours and minutes combined, such as \"1h30m\"": true
"\"2d\"": false
"formatting 3661 seconds": true
"an unknown unit": true
"empty string": false
"surrounding whitespace": true
"formatting zero": false
"TypeError if text is not a string": false
"seconds is not negative": true
"parsing the result gives back the original seconds": true
