"POST of a scan for a known shipment": true
"GET of a scanned shipment": true
"scan with status \"delivered\"": true
"GET of an unknown tracking number": true
"body that is not JSON": false
"scan after delivery": false
"same scan id sent twice": false
"status must be one of picked_up, in_transit or delivered": true
"history is ordered oldest scan first": false
"503 if the store is unavailable": false
