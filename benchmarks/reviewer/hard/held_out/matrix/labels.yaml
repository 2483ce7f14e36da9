"multiplying by the identity": true
"the determinant of [[1, 2], [3, 4]]": true
"adding two matrices": false
"transposing a 2x3 matrix": true
"rows of different lengths": true
"inverting a singular matrix": false
"the determinant of a 1x1 matrix": false
"the left operand has as many columns as the right has rows": true
"panics if the index is out of bounds": true
"the product with the original is the identity": false
