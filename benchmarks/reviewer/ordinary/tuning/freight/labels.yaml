"dense parcel": true
"light, bulky parcel": true
"every carrier responds": true
"all carriers fail": false
"parcel heavier than 70 kg": false
"one carrier fails": true
"two quotes at the same price": false
"country must be a two-letter ISO code": false
"quotes are sorted by ascending price": true
"OversizeError if any side exceeds 150 cm": true
