"\"Hello World\"": true
"accented letters": true
"separator option \"_\"": false
"a slug that is already taken": true
"title made only of punctuation": true
"maxLength of 0": false
"several spaces in a row": true
"title containing an emoji": false
"the result is never longer than maxLength": true
"the taken set is not modified": false
