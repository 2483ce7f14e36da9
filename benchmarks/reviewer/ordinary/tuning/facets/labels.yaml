"?colour=red&colour=blue": true
"toggling a value that is not selected": true
"clear action": false
"unrecognised action type": false
"sort action with an unsupported key": false
"non-numeric page parameter": true
"toggling off the only value of a facet": false
"page is reset to 1 whenever the filters change": true
"parameters appear in alphabetical order": false
"search must be a string": false
