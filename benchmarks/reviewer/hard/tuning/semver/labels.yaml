"\"1.2.3\"": true
"a leading \"v\"": true
"comparing 1.10.0 with 1.9.0": true
"a pre-release compared with its release": false
"only two components": true
"a component with a leading zero": false
"build metadata after \"+\"": false
"two identical versions": true
"ErrSyntax if a component is not a number": true
"String() of the result equals the input": false
