"invitation accepted in time": true
"invitation revoked": true
"inviting someone who is already a member": false
"inviting when every seat is taken": true
"accepting after more than seven days": false
"second invitation to the same address": false
"code used a second time": true
"the inviter is an owner or an admin": true
"the code is 32 hexadecimal characters": false
"Unknown if no pending invitation has that code": false
