"percentage coupon": true
"fixed-amount coupon": true
"free-shipping coupon": true
"coupon past its expiry date": true
"subtotal below the minimum spend": true
"fixed amount larger than the subtotal": true
"subtotal exactly at the minimum spend": false
"a percentage must lie between 1 and 100": true
"the basket passed in is not modified": true
"DuplicateCouponError if the code is already on the basket": false
