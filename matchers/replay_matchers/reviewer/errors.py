"""The one error that the reviewer raises."""


class ReviewError(Exception):
    """A spec, a test file or an earlier result cannot be read."""

    def __init__(self, file: str, problem: str, line: int | None = None) -> None:
        super().__init__(f"{file}:{line}: {problem}" if line else f"{file}: {problem}")
        self.file = file
        self.line = line
