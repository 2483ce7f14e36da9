"patch on 1.4.2": true
"minor or major": true
"--dry-run": true
"unknown component name": true
"VERSION that is not a semantic version": false
"patch on a release candidate": true
"no CHANGELOG.md": false
"the VERSION file exists": true
"the changelog has a heading for the new version": true
"exit 1 if the Unreleased section has no entries": false
