"testcase with no child elements": true
"testcase containing a failure element": true
"case that fails in one report and passes in another": true
"truncated XML": true
"root element other than testsuite or testsuites": false
"testcase without a time attribute": false
"suite with no test cases": true
"reports must contain at least one report": true
"cases are sorted by name": true
"IsADirectoryError if path is a directory": false
