"\"/users/42\" against \"/users/:id\"": true
"a wildcard pattern": true
"a percent-encoded segment": false
"registering the same pattern twice": true
"a path that matches no route": true
"building a URL with a missing parameter": false
"a static route and a parameter route both match": true
"a trailing slash": false
"the pattern starts with a slash": true
"UnknownRouteError if no route has that name": false
