"a stylesheet in the assets directory": true
"asset whose content changed": true
"--prune": false
"assets directory does not exist": true
"dangling symlink among the assets": false
"robots.txt": false
"empty assets directory": false
"public-dir is not inside assets-dir": false
"every manifest value names a file in public-dir": true
"source files are left unmodified": false
