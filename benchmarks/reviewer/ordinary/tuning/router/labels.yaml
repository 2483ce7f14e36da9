"path equal to a static route": true
"pattern with a :name segment": true
"pattern ending in *rest": false
"path that matches no route": false
"known path with another method": true
"static and parameter routes both match": true
"percent-encoded parameter": false
"pattern begins with a slash": false
"len() is one greater than before": false
"AddError::Conflict if the method and pattern are already registered": true
