"adding /opt/bin to \"/bin\"": true
"the --front flag": true
"removing a middle entry": true
"removing an entry that occurs twice": false
"removing a directory that is not listed": true
"a directory containing a colon": false
"adding a directory already present": true
"adding to an empty list": false
"DIR is an absolute path": true
"trailing slashes are stripped from DIR": false
