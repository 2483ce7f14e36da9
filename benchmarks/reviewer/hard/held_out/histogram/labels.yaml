"observing 2, 4 and 9": true
"merging two histograms with the same bounds": true
"Reset after some observations": false
"no bounds": true
"merging histograms with different bounds": false
"a value above the last bound": true
"a value exactly on a bound": true
"the quantile of an empty histogram": false
"bounds are strictly increasing": true
"q is between 0 and 1": false
