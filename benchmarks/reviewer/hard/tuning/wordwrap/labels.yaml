"\"the quick brown fox\" at width 10": true
"text shorter than the width": true
"truncating \"hello world\" to 8": true
"existing newlines": false
"width of 0": true
"invalid UTF-8": false
"a word longer than the width": true
"tabs": false
"no line is longer than width": true
"wrapping the joined result again changes nothing": false
