"next data block in sequence": true
"block shorter than 512 bytes": true
"timeout while waiting": false
"error packet from the server": true
"sixth timeout in a row": false
"block received a second time": true
"block following number 65535": false
"filename must not contain a NUL byte": false
"returns the blocks' bytes concatenated in order": true
"TftpError::Incomplete if the final block has not arrived": false
