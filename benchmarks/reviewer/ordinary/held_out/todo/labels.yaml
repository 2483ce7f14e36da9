"add with some text": true
"list with a tag": true
"done with a task number": true
"done with a number that has no task": true
"unknown subcommand": false
"list before the file exists": false
"done on a finished task": false
"TEXT must not be empty": true
"exit 65 if DATE is not in YYYY-MM-DD form": true
"finished tasks are no longer in the task file": false
