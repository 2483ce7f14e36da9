"well-formed @@ header": true
"hunk whose context matches the text": true
"context found a few lines from the stated position": false
"non-numeric range in a header": true
"body shorter than the header declares": false
"context that appears nowhere in the text": true
"range with the length omitted": false
"PatchError::Binary if the diff describes a binary file": false
"hunks must be in ascending line order": false
"applying the reversed hunks to the patched text restores the original": true
