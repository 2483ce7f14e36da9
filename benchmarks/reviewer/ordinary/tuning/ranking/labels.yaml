"query term that occurs in one document": true
"two documents of equal length, one repeating the term": false
"search after a document is removed": true
"adding a doc_id that is already indexed": true
"removing an id that was never added": false
"query consisting only of stop words": false
"documents with identical scores": false
"b lies between 0 and 1 inclusive": true
"at most limit hits are returned": true
"IndexClosedError if called after close()": false
