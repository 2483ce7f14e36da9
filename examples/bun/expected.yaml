mode: at_least
args: subset
calls:
  - {tool: Grep, args: {pattern: {$contains: TODO}}}
rules:
  - never: Bash
