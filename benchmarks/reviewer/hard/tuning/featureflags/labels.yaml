"rollout of 100": true
"a user on the allow list": true
"a user on the deny list": false
"rollout of 50": true
"the source returns malformed JSON": true
"the source itself fails": false
"unknown flag key": true
"a flag past its expiry date": false
"rollout is between 0 and 100": false
"the same user and flag always give the same answer": true
