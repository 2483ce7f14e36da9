"cartons that together weigh less than the limit": true
"combined weight over the limit": true
"fragile carton": false
"hazardous carton among ordinary goods": false
"one carton heavier than the limit": true
"load weighing exactly the limit": false
"no cartons": false
"max_kg must be above zero": false
"every carton appears on exactly one pallet": true
"LoadError::DuplicateId if two cartons share an id": false
