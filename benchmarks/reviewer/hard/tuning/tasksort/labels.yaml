"a chain of dependencies": true
"independent targets": true
"a dependency shared by two targets": true
"affected_by on a library": false
"two targets that depend on each other": true
"a dependency that was never declared": false
"empty graph": true
"a target that depends on itself": false
"name is not already in the graph": true
"the graph is not modified": false
