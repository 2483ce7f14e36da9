"value between two bounds": true
"render after some observations": false
"merge of histograms with the same bounds": true
"observing NaN": true
"merge of histograms with different bounds": false
"value above the largest bound": true
"quantile of an empty histogram": false
"bounds must be strictly increasing": true
"sum grows by the observed value": true
"MetricError::BadQuantile if q is outside 0 to 1": false
