name: search
exports:
  tools: [Grep]
behaviors:
  - input: a request to find TODOs
    prompt: Find the TODOs
    calls:
      - {tool: Grep, args: {pattern: {$contains: TODO}}}
contracts:
  - never: Bash
  - no_failures
