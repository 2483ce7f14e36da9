"a target that does not exist yet": true
"a regular file at the target": true
"--dry-run": true
"unlinking when a backup exists": false
"the target is a directory": false
"unlinking a regular file": true
"missing parent directories": true
"a broken symlink at the target": false
"SOURCE exists": true
"status 64 when called with fewer than two arguments": false
