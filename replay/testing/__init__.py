"""Testing with cassettes from Python: the pytest plugin and what its fixtures give."""
