"receipt of goods": true
"issue smaller than the oldest layer": true
"issue spanning two layers": true
"write-down below cost": false
"issue of more than is on hand": true
"issuing everything on hand": false
"consecutive receipts at the same cost": false
"qty must be non-zero": false
"a failed issue leaves the stock unchanged": true
"StockError::Frozen if a stock count is in progress": false
