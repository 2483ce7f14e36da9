"create with a domain and a port": true
"enable an available site": true
"disable an enabled site": true
"config test fails during enable": true
"create for a domain that already has a config": false
"domain with capital letters": true
"enable a site that is already enabled": false
"port must be between 1 and 65535": true
"prints one domain to a line, in alphabetical order": false
"status 1 if the site has no config file": true
