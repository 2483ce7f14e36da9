"depositing 250 into an account holding 100": true
"a transfer within the available funds": true
"statement after several operations": false
"withdrawing more than the balance": true
"withdrawal from a frozen account": false
"deposit that would overflow u64": false
"withdrawing the whole balance": true
"both accounts use the same currency": false
"on failure neither balance changes": true
"LedgerError::ZeroAmount if cents is 0": true
