"several points in one bucket, default aggregate": true
"agg=\"max\"": false
"gap in the series with fill=\"previous\"": false
"timestamps that go backwards": true
"unknown aggregate name": false
"no points": false
"NaN values": false
"step must be greater than zero": true
"every returned timestamp is a multiple of step": true
"the input list is not modified": false
