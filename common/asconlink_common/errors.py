"""Errors that are the user's to read: one line that names the cause, and a hint where there is a fix."""

from collections.abc import Iterable, Sequence

# Above the length of every list of ours. Only a user's own names, such as those of a fleet's nodes, can be more.
_MOST_CHOICES = 100


class Failure(Exception):
    """The job could not be done."""

    exit_status = 1

    def __init__(self, cause: str, hint: str | None = None) -> None:
        super().__init__(f"{cause} (hint: {hint})" if hint else cause)
        self.cause, self.hint = cause, hint


class BadInput(Failure, ValueError):
    """Wrong usage, settings or input."""

    exit_status = 2


def unknown(what: str, name: str, known: Iterable[str], where: str = "") -> BadInput:
    """The error for a name that is none of `known`, with the likeliest one as its hint."""
    import difflib

    choices = sorted(known)
    near = difflib.get_close_matches(name, choices, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"choose from {listed(choices)}" if choices else None
    return BadInput(f"unknown {what} {name!r}" + (f" in {where}" if where else ""), hint)


def listed(names: Sequence[str], most: int = _MOST_CHOICES) -> str:
    """The names with commas between them. If there are too many, it says how many it leaves out."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def reason(error: BaseException) -> str:
    """The system's own words for an error, without its number."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def missing_extra(extra: str, purpose: str, error: ImportError) -> Failure:
    hint = f'install the extra {extra}: pip install ".[{extra}]" in a clone'
    return Failure(f"{purpose} needs {error.name or 'a library that is missing'}", hint)


class TooNew(BadInput):
    """A later release wrote the file."""


def too_new(what: str, version: int, newest: int) -> TooNew:
    return TooNew(
        f"{what} has format version {version}, newer than the {newest} that this asconlink reads", "upgrade asconlink"
    )
