"adding a contact": true
"searching for part of a name": true
"removing a contact": false
"adding a name that is already there": true
"removing an unknown name": false
"a search with no match": true
"listing an empty book": false
"a phone number written with dashes": true
"the name contains no tab": false
"names are in alphabetical order": true
