"no query parameters": true
"page in the middle of the results": true
"last page": false
"non-numeric page": false
"page beyond the end of the results": false
"per_page above 100": true
"first page of an empty result set": true
"page must be 1 or greater": true
"items keep the order of the source rows": true
"ValueError if path does not start with a slash": false
