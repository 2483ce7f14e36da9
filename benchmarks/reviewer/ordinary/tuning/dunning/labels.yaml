"invoice 3 to 13 days overdue": true
"invoice 14 to 29 days overdue": true
"invoice 30 or more days overdue": false
"mailer rejects one message": true
"invoice with no email address": false
"disputed invoice": false
"several overdue invoices on one account": false
"invoices must be an array": true
"sent, skipped and failed add up to the number of invoices": false
"RunInProgressError if called while an earlier run is unfinished": false
