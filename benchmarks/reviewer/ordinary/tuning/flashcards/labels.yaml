"new card graded Good": true
"learned card graded Good": true
"new card graded Easy": false
"review of an unknown id": true
"review of a suspended card": false
"learned card graded Again": true
"interval that would pass a year": false
"front must not be blank": true
"DeckError::Duplicate if the deck already has that front": false
"the most overdue card comes first": false
