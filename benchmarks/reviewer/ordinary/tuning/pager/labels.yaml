"collection spread over several pages": true
"response carrying next_cursor": true
"limit reached partway through a page": false
"server repeats a cursor it has already given": true
"401 response": false
"empty collection": true
"empty page that still has a cursor": false
"page_size must be between 1 and 200": true
"every request includes per_page equal to page_size": true
"DecodeError if a response body has no items field": false
