"percentage coupon": true
"free shipping coupon": false
"code that does not exist": true
"coupon past its end date": false
"subtotal below the minimum spend": false
"fixed amount larger than the subtotal": true
"code in lower case with surrounding spaces": true
"one redemption is recorded for the customer": true
"a percent value lies between 1 and 100": true
"DuplicateCodeError if the code is taken": false
