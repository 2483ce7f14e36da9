"policy with Last set to n": true
"several snapshots on one day under a Daily rule": true
"Weekly rule": false
"\"last=3,daily=7\"": true
"two snapshots with the same ID": false
"policy with every count zero": true
"pinned snapshot outside every rule": true
"every snapshot must have a non-zero Taken time": false
"Prune is ordered oldest first": false
"ErrUnknownRule if a rule name is not recognised": false
