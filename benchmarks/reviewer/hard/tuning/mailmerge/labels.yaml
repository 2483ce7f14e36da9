"\"Hi {{name}}\" with name \"Ada\"": true
"a dotted placeholder": true
"html=True": true
"the upper filter": false
"a placeholder with no matching field": true
"an unclosed placeholder": false
"a field whose value is None": false
"template without any placeholders": true
"TypeError if fields is not a mapping": false
"each name appears only once in the result": true
