"H2O": true
"bracketed group with a subscript": true
"hydrate such as CuSO4·5H2O": false
"symbol that is not an element": true
"subscript of zero": false
"element that appears more than once": true
"Co versus CO": false
"the fractions add up to 1": true
"grams must not be negative": true
"FormulaError::Overflow if an atom count does not fit in u32": false
