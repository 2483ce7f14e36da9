"receiving 5 units of a SKU that has 10": true
"reserving fewer units than are available": true
"releasing a reservation": false
"reserving more than is in stock": true
"reserving an unknown SKU": false
"reserving exactly the remaining stock": true
"SKU given in lower case": false
"quantity must be greater than zero": true
"every reservation gets a distinct id": true
"ValueError if any count is negative": false
