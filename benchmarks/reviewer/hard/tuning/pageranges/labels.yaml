"\"2-4\"": true
"a comma-separated list": true
"compacting 1, 2, 3, 7": true
"a range with no end": false
"a range whose end is before its start": true
"page 0": false
"overlapping ranges": false
"compacting no pages": true
"ErrOutOfRange if a page is greater than last": true
"last is at least 1": false
