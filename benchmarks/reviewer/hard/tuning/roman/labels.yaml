"\"XVII\"": true
"a smaller numeral before a larger one": true
"writing 1994": false
"empty input": true
"the same numeral four times in a row": false
"a letter that is not a numeral": true
"lower-case input": false
"the largest value, 3999": true
"value is between 1 and 3999": true
"the output contains only upper-case letters": true
