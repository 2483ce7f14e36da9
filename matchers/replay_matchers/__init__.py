"""Pure scoring of agent runs: no files, no network. Users import these names from `replay`."""
