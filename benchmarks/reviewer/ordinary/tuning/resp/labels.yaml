"+OK\\r\\n": true
"array of mixed types": true
"command with arguments": true
"unrecognised first byte": true
"integer that overflows i64": false
"bulk string of length -1": true
"input cut off in the middle of a value": true
"RespError::TooDeep if arrays nest more than 32 levels": false
"the consumed length covers only the first value": true
"args must not be empty": true
