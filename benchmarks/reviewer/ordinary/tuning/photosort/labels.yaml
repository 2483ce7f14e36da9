"JPEG in the source folder": true
"--copy": true
"--dry-run": true
"source folder does not exist": true
"unknown option": false
"different photo with the same name already in the library": true
"file that is not an image": true
"LIBRARY must not be inside SOURCE": false
"the last line of output gives the number of photos filed": true
"exit 1 if the library is not writable": false
