"\"2 MB\"": true
"number with a binary suffix such as KiB": true
"formatting 1536 in binary units": true
"unrecognised suffix": true
"size with a minus sign": false
"bare number": true
"formatting zero": false
"SizeError::Overflow if the size does not fit in a u64": false
"total must not be zero": true
"result is capped at 100 when used exceeds total": false
