"""What a reader must know beside the figures, such as why one is absent.

The terminal, JSON and the page all take their notes from here.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from rocsweep._base.errors import listed
from rocsweep._results._uncertainty import FEWEST_UNITS
from rocsweep._results.figures import names_that_need
from rocsweep._text.formats import amount, key_names, percent

if TYPE_CHECKING:
    from rocsweep._results.comparison import Comparison, Difference
    from rocsweep._results.report import Report

_MANY_SKIPPED = 0.05
_RANKING = (
    *names_that_need("both classes"),
    *("auc_se", "auc_low", "auc_high", "ks_threshold", "ks_band", "best_f1_threshold"),
)
_PROBABILITY = (*names_that_need("probabilities"), "calibration")
_DIFFERENCE = (
    *("auc_difference", "se", "low", "high", "z", "p_value", "relative_improvement"),
    *("roc_dominance", "pr_dominance"),
)
_GROUP_DIFFERENCE = tuple(
    f"gauc_{name}" for name in ("difference", "se", "low", "high", "z", "p_value")
)


class Note(NamedTuple):
    """English text with fields, which may be notes too. It is also the key of its translation."""

    text: str
    fields: tuple[tuple[str, object], ...] = ()
    explains: tuple[str, ...] = ()
    """The note tells why these figures are absent."""

    def said(self, say: Callable[..., str] = str.format) -> str:
        fields = {
            name: value.said(say) if isinstance(value, Note) else value
            for name, value in self.fields
        }
        return say(self.text, **fields)


def _note(text: str, explains: tuple[str, ...] = (), **fields: object) -> Note:
    return Note(text, tuple(fields.items()), explains)


def absent(figures: Mapping[str, Any], notes: Iterable[Note]) -> dict[str, str]:
    """Each figure that is None, with the first note that explains it."""
    undefined = {name for name, value in figures.items() if value is None}
    reasons: dict[str, str] = {}
    for note in notes:
        said = note.said()
        reasons = {name: said for name in note.explains if name in undefined} | reasons
    return dict(sorted(reasons.items()))


def of_report(report: Report) -> list[Note]:
    """The notes on all rows, then those on the slices."""
    notes = [*_absences(report), *_warnings(report)]
    parts = report.slices or {}
    # The slices' table names an absent class in its cell.
    by_slice = {
        key: _shared(tuple(_absences(part))) for key, part in parts.items() if not part.reason
    }
    return _skips(report) + notes + _of_slices(by_slice, notes)


def of_difference(difference: Difference) -> list[Note]:
    notes = list(difference._absences)
    by_slice = {
        key: [note for note in part._absences if note.explains != ("relative_improvement",)]
        for key, part in (difference.slices or {}).items()
        if part.auc_difference is not None
    }
    return notes + _of_slices(by_slice, notes)


def of_comparison(comparison: Comparison) -> list[Note]:
    tested = {str(one.model): of_difference(one) for one in comparison.differences}
    own = {str(name): of_report(report) for name, report in comparison.reports.items()}
    return list(dict.fromkeys(of_models(own) + of_models(tested)))


def of_models(notes: Mapping[str, list[Note]]) -> list[Note]:
    """Each note once. One that holds for some models only carries their names."""
    return [
        note
        if len(names) == len(notes)
        else _note("{models}: {note}", models=", ".join(names), note=note)
        for note, names in _holders(notes).items()
    ]


def missing_standard_error(report: Report) -> Note | None:
    if report.auc_se is None or not math.isnan(report.auc_se):
        return None
    return _note(
        "The AUC has no standard error: that takes at least two {units} of each class.",
        ("auc_se", "auc_low", "auc_high"),
        units=_units(report),
    )


def absences_of_difference(figures: Mapping[str, Any], baseline: Report) -> tuple[Note, ...]:
    """The notes that explain each of a difference's `figures` that is left out or None."""
    if baseline.reason:
        text = "The difference is undefined: {reason}."
        return (_note(text, _DIFFERENCE + _GROUP_DIFFERENCE, reason=Note(baseline.reason)),)
    notes = []
    if figures["p_value"] is None:
        text = "The AUC difference has no test: too few {units} of a class. It takes about {count}."
        if figures["se"] == 0 and figures["auc_difference"]:
            text = "The AUC difference has no test: its standard error is zero."
        notes.append(
            _note(
                text, _DIFFERENCE[1:6] + _DIFFERENCE[7:], units=_units(baseline), count=FEWEST_UNITS
            )
        )
    if figures["relative_improvement"] is None:
        text = "There is no relative improvement: the baseline's AUC is not clearly above 0.5."
        notes.append(_note(text, ("relative_improvement",)))
    if baseline.groups is not None and baseline.gauc is None:
        notes.append(_NO_USABLE_GROUP)
    elif baseline.groups is not None and figures["gauc_p_value"] is None:
        text = (
            "The group AUC difference has no test: too few groups hold both classes. It takes "
            "about {count}."
        )
        if figures["gauc_se"] == 0 and figures["gauc_difference"]:
            text = "The group AUC difference has no test: its standard error is zero."
        notes.append(_note(text, _GROUP_DIFFERENCE, count=FEWEST_UNITS))
    return _shared(tuple(notes))


@lru_cache
def _shared(notes: tuple[Note, ...]) -> tuple[Note, ...]:
    """The first equal tuple that was seen, so that thousands of slices hold one copy."""
    return notes


_NO_USABLE_GROUP = _note(
    "Group AUC is undefined: no group holds both classes.",
    (*names_that_need("groups"), *_GROUP_DIFFERENCE),
)


def _units(report: Report) -> Note:
    return Note("rows" if report.groups is None else "groups with rows")


def _absences(report: Report) -> list[Note]:
    notes = []
    if report.log_loss is None and report.positives + report.negatives:
        notes.append(_not_probabilities(report))
    if report.reason:
        text = "The AUC is undefined: {reason}."
        notes.append(_note(text, _RANKING + _PROBABILITY, reason=Note(report.reason)))
    if problem := missing_standard_error(report):
        notes.append(problem)
    if report.ks == 0:
        notes.append(_note("KS has no threshold: none separates the classes.", ("ks_threshold",)))
    if report.groups is not None and report.gauc is None:
        notes.append(_NO_USABLE_GROUP)
    return notes


def _not_probabilities(report: Report) -> Note:
    text = "Log loss, Brier, PCOC and calibration need probabilities, but {cause}."
    if report.lower_is_positive:
        return _note(text, _PROBABILITY, cause=Note("low scores mean the positive class"))
    lowest, highest = report.gains.score_range()
    total = report.positives + report.negatives
    # Every digit is shown, since 1.0000001 must not read as 1.
    ends = {"lowest": repr(lowest), "highest": repr(highest)}
    if report._out_of_range is None:
        cause = _note("the scores run from {lowest} to {highest}", (), **ends)
    elif isinstance(total, int):
        cause = _note(
            "{count} of {total} scores fell outside [0, 1] (range: {lowest} to {highest})",
            (),
            count=amount(round(report._out_of_range)),
            total=amount(total),
            **ends,
        )
    else:
        cause = _note(
            "scores with {share} of the weight fell outside [0, 1] (range: {lowest} to {highest})",
            (),
            share=percent(report._out_of_range / total),
            **ends,
        )
    return _note(text, _PROBABILITY, cause=cause)


def _warnings(report: Report) -> list[Note]:
    notes = []
    is_testable = min(report._evidence.rows) >= FEWEST_UNITS / 2
    if is_testable and (interval := report.auc_interval()) and interval[1] < 0.5:
        notes.append(
            _note(
                "The AUC is clearly under 0.5, so the score may run the other way: check which "
                "label is positive, or try {turn} lower_is_positive (--lower-is-positive).",
                turn=Note("without" if report.lower_is_positive else "with"),
            )
        )
    scores = report.curve.thresholds[1:]
    if 0 < len(scores) <= 2 and not report.curve.rate_error and {*scores.tolist()} <= {0, 1}:
        notes.append(
            Note(
                "The scores are all 0 or 1, so they look like decisions. These figures need the "
                "model's scores before any cut-off, such as those of predict_proba."
            )
        )
    return notes


def _skips(report: Report) -> list[Note]:
    if not report.skipped_rows:
        return []
    share = _skipped_share(report)
    shares = {"rows": share}
    for name, lost in zip(("positives", "negatives"), report._skipped_by_class, strict=True):
        if lost and (own := lost / (lost + getattr(report, name))) >= 2 * share:
            shares[name] = own
    text = "{share} of the {name} were skipped, so the figures may not hold for all rows."
    notes = [
        _note(text, share=percent(own), name=Note(name))
        for name, own in shares.items()
        if own >= _MANY_SKIPPED
    ]
    parts, offered = report.slices or {}, report.rows + report.skipped_rows
    uneven = []
    for name, part in zip(key_names(parts), parts.values(), strict=True):
        others = offered - part.rows - part.skipped_rows
        elsewhere = (report.skipped_rows - part.skipped_rows) / others if others else 1
        if _skipped_share(part) >= max(_MANY_SKIPPED, 2 * elsewhere):
            uneven.append((name, part))
    if uneven:
        uneven.sort(key=lambda pair: (-_skipped_share(pair[1]), -pair[1].skipped_rows))
        worst = [_skipped_in(name, part) for name, part in uneven[:6]]
        text = "Rows were skipped unevenly, most of all in {count} of the slices: {slices}."
        slices = ", ".join(worst) + (", ..." if len(uneven) > len(worst) else "")
        notes.append(_note(text, count=amount(len(uneven)), slices=slices))
    return notes


def _skipped_in(name: str, part: Report) -> str:
    causes = ", ".join(part.skipped_by_column)
    return f"{listed([name])} {percent(_skipped_share(part))} ({causes})"


def _skipped_share(report: Report) -> float:
    return report.skipped_rows / ((report.rows + report.skipped_rows) or 1)


def _of_slices(notes: Mapping[Hashable, Sequence[Note]], overall: list[Note]) -> list[Note]:
    """One note for all the slices that share it, unless an overall note says as much."""
    said = {note.text for note in overall}
    named = dict(zip(key_names(notes), notes.values(), strict=True))
    text = "In {count} of the slices ({slices}): {note}"
    return [
        _note(text, count=amount(len(names)), slices=listed(names), note=note)
        for note, names in _holders(named).items()
        if note.text not in said
    ]


def _holders(notes: Mapping[str, Sequence[Note]]) -> dict[Note, list[str]]:
    holders: dict[Note, list[str]] = {}
    for name, own in notes.items():
        for note in own:
            holders.setdefault(note, []).append(name)
    return holders
