"title with spaces and capitals": true
"accented letters in the title": true
"resolving the former slug of a renamed article": true
"title made only of punctuation": false
"claiming a reserved slug": true
"slug already held by another article": true
"article renamed back to its first slug": false
"max_length must be at least 8": false
"the slug is never longer than max_length": true
"UnknownSlugError if no article has ever held the slug": false
