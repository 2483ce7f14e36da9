"ATGGCCAAA in frame 0": true
"sequence with an in-frame stop codon": true
"ReverseComplement of AACG": true
"character outside ACGTN": true
"GCContent of an empty sequence": false
"codon containing N": true
"one or two bases left over at the end": true
"frame is 0, 1 or 2": true
"applying it twice returns the original sequence": true
"lower-case bases stay lower-case": false
