# The answers in todos.cassette come from this script, not from a model.
- call: {Grep: {pattern: TODO, path: "{{workspace}}/src"}}
- There is one, in src/cart.ts.
