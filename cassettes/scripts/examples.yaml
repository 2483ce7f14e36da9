# The answers in the cassettes of this folder. They were written for it, and are not a model's.
prompts:
  Say hello:
    - Hello from a cassette.
  Find the TODOs:
    - call: {Grep: {pattern: TODO, path: "{{workspace}}/examples/bun/project"}}
    - There is one, in examples/bun/project/src/cart.ts.
  Ask two scouts:
    - call:
        - Agent: {description: Read the plan, prompt: Read the plan}
        - Agent: {description: Open a ticket, prompt: Open a ticket}
    - wait_for: [The plan has two phases, Opened]
      say: The plan has two phases, and a ticket is open.
subagents:
  Read the plan:
    - call: {Read: {file_path: "{{workspace}}/examples/planning/plan.md"}}
    - The plan has two phases.
  Open a ticket:
    - call: {Bash: {command: sh examples/demo/open.sh}}
    - capture: {id: 'opened (\S+)'}
      say: Opened {{id}}.
