"data line followed by a blank line": true
"several data lines in one event": true
"event: field present": true
"retry: 2500": false
"line longer than maxLineBytes": true
"comment line": true
"event split across two chunks": true
"lastEventId holds the most recent id seen": false
"StreamEndedError if the parser has been ended": true
"id must not contain a line break": true
