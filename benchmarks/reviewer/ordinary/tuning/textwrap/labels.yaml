"sentence longer than the width": true
"Truncate of text over the limit": true
"Indent of several lines": true
"invalid UTF-8": false
"single word longer than the width": false
"empty string": true
"text containing colour escape codes": false
"width must be at least 1": true
"blank lines between paragraphs are preserved": true
"text that already fits is returned as it is": true
