"a 500 g parcel to \"GB\"": true
"a 500 g parcel to \"US\"": false
"express delivery": true
"a light but bulky parcel": true
"parcel heavier than 30 kg": true
"a country we do not ship to": false
"lowercase country code": true
"parcel of exactly 30 kg": false
"grams is greater than zero": true
"a heavier parcel never costs less than a lighter one": true
