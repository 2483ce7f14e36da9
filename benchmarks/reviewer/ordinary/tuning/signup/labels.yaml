"new email and acceptable password": true
"code from the confirmation mail": true
"email already registered": true
"password shorter than 12 characters": false
"address with no @ sign": false
"email with capital letters": false
"mailer is down": false
"the terms have been accepted": false
"PasswordHash is a bcrypt hash of the password": true
"ErrCodeExpired if the code is more than 48 hours old": false
