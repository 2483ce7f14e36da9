"draft_new with a title": true
"publishing with an explicit date": true
"publishing without a date": false
"publishing a slug that has no draft": true
"date not in YYYY-MM-DD form": false
"draft_list with no drafts": true
"title containing double quotes": false
"the title is not empty": true
"status 3 if a draft with the same slug exists": false
"the draft is gone from _drafts": true
