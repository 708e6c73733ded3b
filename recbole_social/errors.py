"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_CHOICES_LISTED = 12


class UserError(ValueError):
    """Bad input or settings. The command line prints the message and exits with status 2."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> UserError:
    """The error for a name that is not among `choices`, with the nearest one as a hint."""
    by_folded = {choice.casefold(): choice for choice in choices}
    message = f"Unknown {kind} '{name}'."
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        message += f" Did you mean '{by_folded[nearest[0]]}'?"
    elif 0 < len(by_folded) <= MOST_CHOICES_LISTED:
        message += f" Choose from: {', '.join(sorted(by_folded.values()))}."
    return UserError(message)


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())


def is_shortage(error: BaseException) -> bool:
    """Whether memory ran out. On the CPU, torch has no exception of its own for that."""
    is_torchs = any(words in str(error) for words in ("can't allocate memory", "out of memory"))
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and is_torchs)


class Diverged(UserError):
    """Training gave NaN or infinite numbers."""

    def __init__(self, symptom: str) -> None:
        super().__init__(f"{symptom} Training has diverged: try a lower learning_rate.")
