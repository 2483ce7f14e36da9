"grant on a parent folder": true
"user belongs to a granted group": true
"explicit deny beneath an inherited grant": true
"grant to a group that does not exist": true
"revoking the owner's access to the root": false
"sibling folder whose name starts with the granted folder's name": false
"user with no entries anywhere": true
"path must be absolute": true
"the revoked entry no longer appears in entries()": true
"AccessDenied if the user's level is below the one required": false
