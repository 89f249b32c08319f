"""One run of the command line: check the call, divide the resources, evaluate, and write."""

import os
import re
import sys
import warnings
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from rocsweep import _core, _evaluate
from rocsweep._base.budget import BudgetError, parse_memory
from rocsweep._base.errors import InputError, Option, RequestError, listed, worded
from rocsweep._base.options import directions
from rocsweep._command.outputs import Outputs, check_writable
from rocsweep._results.comparison import Comparison
from rocsweep._sources import Progress, Request
from rocsweep._sources.parts import STDIN, find_parts
from rocsweep._sources.stores import is_url
from rocsweep._sweep import Sweep, state_of
from rocsweep._text.grid import printable

# Python, NumPy, polars and the allocators' free pages take this much beside the data.
PROCESS_BYTES = 200_000_000
THREAD_BYTES = 3_000_000
DRAWING_BYTES = 100_000_000
LEAST_DATA_BYTES = 64_000_000

_FLAGS = {"pos_label": "--positive", "header": "--no-header"}
"""These are the flags that differ from their option's name."""


def run(
    sources: list[str],
    request: Request,
    outputs: Outputs,
    lower_is_positive: bool | list[str],
    memory: str | None,
    spill_dir: Path | None,
    threads: int | None,
) -> None:
    warnings.showwarning = lambda message, *_, **__: _remark(str(message))
    _share_threads(threads)
    # pyarrow's own allocator keeps some 80 MB that it has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    budget = _data_budget(memory, outputs)
    if spill_dir is not None:
        check_writable(spill_dir, "--spill-dir")
    local = [source for source in sources if not is_url(source)]
    parts = find_parts(local) if local else []
    outputs.check(sys.stdin.fileno() if part.path == STDIN else part.path for part in parts)

    saved = [part.path for part in parts if part.format == "sweep"]
    sweep = None
    if saved:
        if len(saved) < len(parts) or local != sources:
            raise RequestError(
                f"{saved[0]} is a saved sweep, and other sources are not. "
                "Write those to a sweep with --save, then name only sweeps."
            )
        sweep = _merged(saved, request, bool(lower_is_positive), budget, spill_dir)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The printed notes say the same.
            results = Comparison({(*request.scores, "score")[0]: sweep.report()}, [])
    else:
        _check_columns(request, outputs)
        lower = directions(lower_is_positive, request.scores)
        if outputs.save is not None:
            sweep = Sweep(
                pos_label=request.pos_label,
                lower_is_positive=lower[0],
                memory=budget,
                spill_dir=spill_dir,
            )
        try:
            with _progress() as progress:
                settings = _evaluate.Settings(lower, budget, spill_dir, progress)
                kept = None if sweep is None else state_of(sweep)
                results = _evaluate.run(sources, request, settings, kept)
        except BudgetError as error:
            raise BudgetError(error.cause, error.needed + _process_bytes(outputs)) from None
    outputs.write(results, sweep)


def parse_directions(for_all: bool, models: list[str] | None, request: Request) -> bool | list[str]:
    if not models:
        return for_all
    if for_all:
        raise RequestError("Give --lower-is-positive for all models, or for some, but not both.")
    if unknown := [model for model in models if model not in request.scores]:
        raise RequestError(f"--lower-is-positive names {listed(unknown)}, which is no --score.")
    return models


def parse_predicates(texts: list[str] | None) -> str | None:
    if not texts:
        return None
    return texts[0] if len(texts) == 1 else " AND ".join(f"({text})" for text in texts)


def parse_label(text: str | None) -> str | int | float | None:
    """Labels that read as numbers are compared as numbers, whatever the file's type for them."""
    if text is None:
        return None
    if text.lower() in ("true", "false"):
        return int(text.lower() == "true")
    if re.fullmatch(r"[+-]?[0-9]+", text):
        return int(text)
    if re.fullmatch(r"[+-]?[0-9]*\.[0-9]+", text):
        return float(text)
    return text


def parse_separator(text: str | None) -> str | None:
    """A shell makes a tab hard to type."""
    spelt = {r"\t": "\t", "tab": "\t", r"\x01": "\x01", r"\001": "\x01", r"\u0001": "\x01"}
    return None if text is None else spelt.get(text, text)


def described(error: BaseException) -> str:
    """The error in the command line's words."""
    if isinstance(error, InputError):
        return printable(worded(error.message(), _flag))
    if isinstance(error, OSError) and error.filename is not None:
        return printable(f"{error.filename}: {error.strerror}")
    return printable(str(error) or type(error).__name__)


def _flag(option: Option) -> str:
    flag = _FLAGS.get(option.name, "--" + option.name.replace("_", "-"))
    return f"{flag} {option.value}" if isinstance(option.value, str) else flag


def _remark(message: str) -> None:
    print(f"rocsweep: warning: {printable(message)}", file=sys.stderr)


def _share_threads(threads: int | None) -> None:
    """polars reads its setting once, when it loads."""
    if threads is not None:
        if threads < 1:
            raise RequestError("--threads must be at least 1.")
        _core.set_threads(threads)
        os.environ["POLARS_MAX_THREADS"] = str(threads)
    os.environ.setdefault("POLARS_MAX_THREADS", str(_core.get_threads()))


def _data_budget(memory: str | None, outputs: Outputs) -> int:
    total, fixed = parse_memory(memory), _process_bytes(outputs)
    if total < fixed + LEAST_DATA_BYTES and memory is not None:
        cause = "Python and its libraries do not fit the budget"
        raise BudgetError(cause, fixed + LEAST_DATA_BYTES)
    return max(total - fixed, LEAST_DATA_BYTES)


def _process_bytes(outputs: Outputs) -> int:
    return PROCESS_BYTES + THREAD_BYTES * _core.get_threads() + DRAWING_BYTES * outputs.draws


def _check_columns(request: Request, outputs: Outputs) -> None:
    if not request.label or not request.scores:
        raise RequestError("Name the columns, as in: --label click --score pctr")
    if len(set(request.scores)) < len(request.scores):
        raise RequestError("Each --score must name another column.")
    if outputs.save is not None and len(request.scores) > 1:
        raise RequestError("A sweep holds one model: with --save, give one --score.")
    if request.trials is not None and request.pos_label is not None:
        raise RequestError("With --trials the label is a count, so --positive has no meaning.")


def _merged(
    paths: list[str], request: Request, lower_is_positive: bool, budget: int, spill_dir: Path | None
) -> Sweep:
    if request != Request(request.label, request.scores[:1]):
        raise RequestError(
            "A saved sweep holds only one model's labels and scores, so it takes no option about "
            "columns or rows. One --score may name the model."
        )
    # Two sweeps are open at a time.
    share = budget // min(len(paths), 2)
    merged = Sweep.load(paths[0], memory=share, spill_dir=spill_dir)
    for path in paths[1:]:
        other = Sweep.load(path, memory=share, spill_dir=spill_dir)
        try:
            merged.merge(other)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        del other
    if lower_is_positive and not merged.lower_is_positive:
        raise RequestError(f"{paths[0]} was saved without --lower-is-positive.")
    return merged


def _progress() -> AbstractContextManager[Progress]:
    if not sys.stderr.isatty():
        return nullcontext()
    from rocsweep._sources.progress import ProgressBar

    return ProgressBar()
