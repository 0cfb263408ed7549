"""Which of a line's other keys become extras. Each key is named once: as carried, or with the reason why it is not."""

from collections.abc import Iterable, Mapping

from asconlink_common.errors import BadInput, listed
from asconlink_common.extras import MAX_EXTRAS, as_written, check_extras, is_position_name, shortened
from asconlink_node.sources.formats.report import Report

# A pipe may bring new keys for ever.
_MOST_NAMED = 2 * MAX_EXTRAS


class OtherNumbers:
    """One pass over the input. Unless the extras are `wanted`, they are not said to be carried."""

    def __init__(self, report: Report, *, wanted: bool) -> None:
        self._report, self._wanted = report, wanted
        self._named: set[tuple[str, str]] = set()

    def pick(
        self, others: Mapping[str, object], units: Mapping[str, object], line: int
    ) -> tuple[dict[str, float], dict[str, str]]:
        """A reading's `extra` and `units`. A null is a value that was not measured."""
        extra: dict[str, float] = {}
        for name, value in others.items():
            if value is not None:
                try:
                    extra[name] = _carried(name, value, len(extra))
                except BadInput as error:
                    self.refuse(name, error.cause, line)
        if self._wanted:
            self.note("carried as extras", extra)
        return extra, {name: str(units[name]) for name in extra if self._is_unit(name, units.get(name), line)}

    def refuse(self, name: str, reason: str, line: int) -> None:
        if self._is_new(reason, name):
            self._report.warn(f"left out {name[:40]!r} (first on line {line}): {reason}")

    def note(self, what: str, names: Iterable[str]) -> None:
        if new := [shortened(name, 40) for name in names if self._is_new(what, name)]:
            self._report.note(f"{what}: {listed(new, MAX_EXTRAS)}")

    def _is_unit(self, name: str, unit: object, line: int) -> bool:
        if unit is None or unit == "":
            return False
        try:
            check_extras({name: 0}, {name: unit})
        except BadInput as error:
            self.refuse(f"units.{name}", error.cause, line)
            return False
        return True

    def _is_new(self, what: str, name: str) -> bool:
        if (key := (what, name[:200])) in self._named:
            return False
        if len(self._named) >= _MOST_NAMED:
            self._report.warn(f"there are over {_MOST_NAMED} different keys, so further ones are not named")
            return False
        self._named.add(key)
        return True


def _carried(name: str, value: object, count: int) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise BadInput("it is not a number")
    try:
        number = as_written(repr(value))
    except ValueError:
        raise BadInput("it is not a finite number, or has too many digits") from None
    check_extras({name: number}, {})
    if is_position_name(name):
        raise BadInput("it looks like a position, which travels only as lat and lon of a location")
    if count >= MAX_EXTRAS:
        raise BadInput(f"a reading has at most {MAX_EXTRAS} extras")
    return number
