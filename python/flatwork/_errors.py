"""The exceptions that the compiler's errors become."""

import linecache
import os

PACKAGE = os.path.dirname(__file__) + os.sep


class ConvergenceError(ValueError):
    """An iteration met NaN, or ran out of rounds."""


class LimitError(ValueError):
    """A valid request that is beyond flatwork or the machine, such as a result too large for memory."""


class DivisionByZeroError(ZeroDivisionError, OverflowError):
    """An integer was divided by zero."""


CLASSES: dict[str, type[Exception]] = {
    "OutOfBounds": IndexError,
    "Arithmetic": OverflowError,
    "NotConverged": ConvergenceError,
    "Staging": TypeError,
    "Limit": LimitError,
    "Device": RuntimeError,
}


def exception(kind: str, message: str, row: list[int], place: tuple[str, int] | None) -> Exception:
    """For an error of this kind, which arose at a position in each enclosing map and at a line of a file."""
    cls = DivisionByZeroError if message.endswith("divides by zero") else CLASSES.get(kind, ValueError)
    if row:
        message += f", in row {row}"
    if place is None or place[0].startswith(PACKAGE):
        return cls(message)
    error = cls(f"{message}, at {place[0]}:{place[1]}")
    if source := linecache.getline(*place).strip():
        error.add_note(f"    {source}")
    return error
