- id: replay-verify
  name: Verify cassettes
  description: Checks that cassettes are whole, hold no secret, and match their instruction files.
  entry: replay verify
  args: [.]
  language: python
  files: \.(cassette|md)$
  pass_filenames: false
