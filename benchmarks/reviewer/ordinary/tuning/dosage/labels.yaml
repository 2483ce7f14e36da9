"12 kg child at 15 mg/kg": true
"timetable of three doses every 8 hours": true
"recording a drug the patient is allergic to": true
"second dose of the same drug within four hours": false
"drug with no concentration": false
"weight that puts the dose above the adult maximum": true
"timetable with a count of zero": false
"weight_kg must be greater than zero": true
"volume is rounded to one decimal place": true
"ValueError if first has no time zone": false
