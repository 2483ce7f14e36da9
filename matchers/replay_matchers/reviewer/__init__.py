"""Scores evidence against a spec. Takes texts and values, reads no file and calls no model.

`spec` reads specs, `code` reads test files, `matching` and `runs` pair them with the spec, and `scoring` adds up.
"""
