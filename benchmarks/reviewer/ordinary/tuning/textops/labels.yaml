"insert in the middle of a document": true
"delete of a range": true
"edit transformed against an earlier-placed insert": true
"insert position past the end": false
"two inserts at the same position": false
"two identical deletes": true
"document with multi-byte characters": true
"inserted text must not be empty": false
"both orders of application converge on the same document": true
"applying the inverse restores the original document": true
