"adding a SKU that is already in the cart": true
"cart with several lines": true
"merging a guest cart into an empty account cart": true
"SKU missing from the catalog": true
"adding to a cart that has been checked out": false
"quantity updated to 0": true
"empty cart": false
"quantity is at most 99": false
"the line keeps the price it was added at when the catalog price changes later": true
"LineNotFoundError if the SKU is not in the cart": false
