"\"application/json\"": true
"several types with q values": true
"\"text/*\"": false
"none of the offers is acceptable": true
"a q value that is not a number": false
"a type without a slash": true
"an empty header": true
"upper-case type names": false
"offers is not empty": false
"ranges are ordered by descending quality": true
