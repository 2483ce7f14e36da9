"reserving units that are in stock": true
"releasing a reservation": true
"committing a reservation": false
"more units than are available": true
"SKU that the store does not carry": true
"one item of several is short": true
"sweep after a reservation has expired": false
"every Qty is greater than zero": true
"ExpiresAt is 15 minutes after the call": false
"ErrNoReservation if the id is unknown": false
