"every filesystem under the warning threshold": true
"usage between the two thresholds": true
"usage at or over the critical threshold": false
"mount excluded with -x": false
"df fails": true
"full tmpfs filesystem": false
"mount point containing a space": false
"the warning threshold must be lower than the critical one": false
"output ends with performance data after a |": true
"exit 3 if a threshold is not a number": false
