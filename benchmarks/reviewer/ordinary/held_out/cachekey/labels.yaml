"prefix and one lockfile": true
"lockfile content changes": true
"restore_keys with a full key": false
"lockfile that does not exist": true
"no files given": false
"same files in another order": false
"RUNNER_OS unset": false
"prefix must contain only letters, digits and underscores": true
"the key is appended to the file named by CI_OUTPUT when that variable is set": false
"status 3 if sha256sum is not on PATH": false
