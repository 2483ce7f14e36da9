"adding an item already carried": true
"adding more than max_stack": true
"taking part of a stack": true
"load would exceed max_weight": true
"new item when every slot is occupied": false
"taking a quest item": false
"taking a whole stack": false
"count is greater than zero": false
"a failed add leaves the contents as they were": true
"PackError::NotEnough if count exceeds what is carried": true
