"branch merged into the base": true
"branch with unmerged commits": true
"merged branch matching a --keep glob": true
"--list": true
"unrecognised option": false
"nothing to delete": true
"merged branch that is currently checked out": false
"the base branch must exist": true
"each deleted branch's last commit is recorded in .git/pruned.log": true
"exit status 4 if a rebase is in progress": false
