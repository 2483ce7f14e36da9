"""Scores evidence against a spec. Takes texts and values, reads no file and calls no model.

`spec` reads specs and `code` reads test files. They become `claims` and `observations`, which `inputs` and `outcomes`
compare and `pairing` decides on. `matching` gathers that evidence, `runs` that of trajectories, and `scoring` adds up.
"""
