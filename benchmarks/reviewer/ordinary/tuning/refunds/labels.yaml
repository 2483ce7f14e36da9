"no amount given": true
"partial amount": true
"amount above the remaining balance": true
"payment older than 180 days": false
"payment under dispute": false
"same idempotency key sent twice": true
"gateway timeout": true
"amount, when given, is a positive whole number of cents": true
"payment.refunded grows by the amount of the refund": true
"RefundDeclinedError if the gateway declines": true
