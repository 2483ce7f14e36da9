"booking 10 to 12 on an empty calendar": true
"cancelling a booking": true
"moving a booking to a free slot": false
"a booking that overlaps another": true
"cancelling an unknown id": false
"a booking that starts when the previous one ends": true
"the agenda of an empty calendar": false
"start is before end": true
"ClosedError if the slot is outside opening hours": false
"bookings are sorted by start time": true
