from collections.abc import Sequence

from replay_matchers.reviewer.code.model import Case, Weakness


def weakness_of(cases: Sequence[Case]) -> Weakness | None:
    """Why a test, given as its table rows, says little. One specific assertion makes it strong."""
    found = {check.weakness for case in cases for check in case.checks}
    if None in found:
        return None
    return next((weakness for weakness in Weakness if weakness in found), Weakness.NO_ASSERTION)
