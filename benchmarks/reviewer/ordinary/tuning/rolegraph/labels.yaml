"user bound to a role that has the permission": true
"permission held by an ancestor role": true
"binding belongs to another tenant": true
"inheritance that would form a loop": true
"Bind with an undefined role": false
"binding past its Until time": false
"binding with a zero Until": true
"each permission must have the form resource.action": false
"a permission reached by two routes is listed once": true
"ErrInUse if a user is still bound to the role": false
