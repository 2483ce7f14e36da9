"log closed and reopened": true
"active segment grows past SegmentSize": true
"TruncateFront at an index": false
"Read past the last index": true
"record with a bad checksum": false
"Append on a closed log": false
"half-written last record": false
"data must not exceed MaxRecordSize": false
"returned indexes are consecutive, starting at 1": true
"ErrLocked if another Log holds the directory": true
