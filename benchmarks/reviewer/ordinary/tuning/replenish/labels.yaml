"stock below the minimum": true
"stock above the minimum": true
"item sold in case packs": true
"minimum greater than maximum": false
"stock exactly at the minimum": false
"open orders already cover the shortfall": false
"discontinued item": false
"OnHand must not be negative": false
"returns one purchase order per supplier": true
"ErrNoSupplier if an item that needs ordering has no supplier": false
