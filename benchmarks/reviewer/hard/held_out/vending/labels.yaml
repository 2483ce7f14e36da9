"paying the exact price": true
"paying 100 for an item that costs 65": true
"pressing refund": false
"too little credit": true
"selecting a sold-out slot": false
"a slot code that does not exist": true
"the machine cannot make change": false
"the coin is 5, 10, 25 or 100": true
"credit is zero after a sale": true
"the slot's stock goes down by one": false
