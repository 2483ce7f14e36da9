"packages that depend on one another": true
"changed file inside a package": true
"change to the root lockfile": false
"dependency cycle": true
"two packages with the same name": false
"dependency that is not in the workspace": true
"no changed files": false
"the input array is not modified": false
"changed paths must be relative to the repository root": true
"no package name appears twice": true
