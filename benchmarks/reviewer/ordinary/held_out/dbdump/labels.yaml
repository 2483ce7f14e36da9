"database name and writable destination": true
"--keep 2 with older dumps present": true
"--dry-run": false
"no arguments": true
"pg_dump fails": true
"another run holds the lock": false
"dumps of other databases in the destination": true
"DEST_DIR must be an existing directory": true
"a matching .sha256 file is written beside the dump": true
"the dump file has mode 600": false
