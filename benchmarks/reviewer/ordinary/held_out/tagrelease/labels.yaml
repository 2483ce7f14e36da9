"patch with latest tag v1.2.3": true
"minor with latest tag v1.2.3": false
"--dry-run": true
"unknown bump level": false
"HEAD already has a version tag": true
"run outside a git repository": false
"repository with no version tags": true
"working tree must be clean": true
"the new tag is annotated": false
"tags are compared as version numbers, not as text": true
