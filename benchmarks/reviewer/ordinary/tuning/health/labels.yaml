"all probes pass": true
"only an optional probe fails": true
"a critical probe fails": true
"probe outlives the timeout": false
"request method is POST": false
"probe panics": false
"no probes registered": false
"name must not already be registered": true
"ErrNilProbe if probe is nil": false
"results are ordered by probe name": false
