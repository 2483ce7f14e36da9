# A scripted model: these answers were written for the demo.
- call: {Skill: {skill: ticket}}
- call: {Bash: {command: sh open.sh}}
- capture: {id: 'opened (\S+)'}
  call: {Write: {file_path: "{{workspace}}/closed.txt", content: "{{id}}"}}
- Ticket {{id}} is filed and closed.
