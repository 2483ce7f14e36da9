"ordinary source directory": true
"path matched by .distignore": true
"--xz": false
"archive already present without --force": true
"source tree with no LICENSE": false
"output directory that does not exist yet": true
"two builds of the same tree": false
"name-version contains no slash": false
"a .sha256 file beside the archive verifies against it": true
"every archive member sits under one top-level directory": false
