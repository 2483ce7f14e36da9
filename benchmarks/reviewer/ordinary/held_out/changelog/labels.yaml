"changelog with several version headings": true
"heading ending in [YANKED]": false
"bullet wrapped over two lines": false
"heading whose date is not in ISO form": true
"two headings for the same version": false
"file holding only the title": false
"CRLF line endings": true
"version must be greater than the latest released version": true
"the Unreleased section of the result is empty": true
"NothingToRelease if there are no unreleased entries": false
