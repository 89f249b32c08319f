"""A request, worked out once for all the parts of a source."""

from collections.abc import Mapping, Sequence
from typing import Any

from rocsweep import _core
from rocsweep._base.budget import Budget
from rocsweep._base.errors import RequestError
from rocsweep._sources import _keys
from rocsweep._sources._polars import pl
from rocsweep._sources._values import NumberStyle, for_role
from rocsweep._sources.faults import Place, placed
from rocsweep._sources.names import match_columns, no_such_columns
from rocsweep._sources.parts import Part
from rocsweep._sources.request import KEY_ROLES, Chunk, Request

type Constants = dict[str, str | None]
"""A part has these needed columns only in its path, with these values."""

type _Columns = Mapping[str, pl.Series]


class ReadPlan:
    def __init__(self, request: Request, memory: int) -> None:
        _check_text_options(request)
        self.request = request
        self.budget = Budget(memory)
        self.memory = self.budget.for_reader()
        self.threads = _core.get_threads()
        self.roles = {role: str(name) for role, name in request.roles().items()}
        self.style = NumberStyle()
        """This gathers what all the parts so far have shown of how the source writes numbers."""
        self.predicate = None
        if request.where is not None:
            from rocsweep._sources._predicate import Predicate  # The SQL parser is slow to import.

            self.predicate = Predicate(request.where, request.by, self.style)
        self.tested = [] if self.predicate is None else self.predicate.names
        self.names = list(dict.fromkeys([*self.roles.values(), *self.tested]))
        self.text_names = self._text_names()
        """A reader of text must not turn these columns into numbers."""

    def _text_names(self) -> frozenset[str]:
        names = {name for role, name in self.roles.items() if role in KEY_ROLES}
        if isinstance(self.request.pos_label, str):
            names.add(self.roles["label"])
        if self.predicate is not None:
            names |= set(self.tested) - self.predicate.float_names
        return frozenset(names)

    def in_path(self, part: Part, names: Sequence[str]) -> Constants:
        partition = part.partition() if names else {}
        values = list(partition.values())
        positions = match_columns(names, list(partition), part.name)
        return {name: values[at] for name, at in positions.items()}

    def constants(self, part: Part, present: Mapping[str, object], found: list[str]) -> Constants:
        """The columns that aren't `present` among those `found` in the file must be in its path."""
        others = [name for name in self.names if name not in present]
        values = self.in_path(part, others)
        if lacking := [name for name in others if name not in values]:
            raise no_such_columns(
                lacking, list(dict.fromkeys([*found, *part.partition()])), part.name
            )
        return values

    def filtered_chunk(self, columns: _Columns, place: Place, style: NumberStyle) -> Chunk:
        """The rows that pass, from a column for each of `names`, as text or typed.

        Text comes without its padding, and with the words for a missing value still in it.
        """
        by_role = {role: columns[name] for role, name in self.roles.items()}
        with placed(place):
            for role in set(KEY_ROLES) & set(by_role):
                by_role[role] = _keys.as_text(by_role[role].alias(self.roles[role]))
            if self.predicate is None:
                return self.chunk(by_role, place, style)
            mask = self.predicate.mask(columns, len(by_role["label"]), style)
        by_role = {role: column.filter(mask) for role, column in by_role.items()}
        return self.chunk(by_role, lambda row: place(mask.arg_true()[row]), style)

    def chunk(self, by_role: _Columns, place: Place, style: NumberStyle) -> Chunk:
        """Rows that passed the predicate, with text turned into what each role needs."""
        columns: dict[str, Any] = {
            role: by_role[role].alias(name) for role, name in self.roles.items()
        }
        with placed(place):
            # Scores come first, since they are what shows a decimal comma.
            for role in sorted(columns, key=lambda role: (role in KEY_ROLES, role == "label")):
                if role in KEY_ROLES:
                    columns[role] = _keys.for_role(columns[role], role)
                elif columns[role].dtype == pl.String:
                    columns[role] = for_role(columns[role], role, self.request.pos_label, style)
        return Chunk(columns, place)


def _check_text_options(request: Request) -> None:
    separator = request.separator
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise RequestError(f"The separator must be one ASCII character, not {separator!r}.")
    if request.quote not in (None, "standard", "backslash", "none"):
        raise RequestError(f'quote is "standard", "backslash" or "none", not {request.quote!r}.')
    try:
        "".encode(request.encoding or "utf-8")
    except LookupError:
        raise RequestError(f"{request.encoding!r} is not the name of an encoding.") from None
