"40 hours or fewer": true
"more than 40 hours in the week": true
"shift on a public holiday": true
"shift longer than 24 hours": false
"shifts from two different weeks": false
"exempt employee working over 40 hours": false
"no shifts": true
"hourly rate must be greater than zero": false
"gross is rounded half up to whole cents": true
"InvalidShiftError if a shift has negative hours": true
