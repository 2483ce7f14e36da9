"a score of 93": true
"a score of 71": false
"marks with different weights": true
"drop_lowest is set": true
"score above 100": true
"no marks at all": false
"89.5": true
"an excused mark": false
"every weight is positive": false
"no curved score exceeds 100": true
"the input list is unchanged": false
