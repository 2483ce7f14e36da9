"marks in several categories": true
"percentage of 90 or more": true
"work handed in late": true
"mark for a student who is not enrolled": true
"enrolling the same student twice": false
"student with no marks": true
"late penalty greater than the score": false
"category weights must sum to 1": true
"ValueError if score is above 100": false
"students are listed from highest percentage to lowest": true
