"""The command line's options and exit statuses. Nothing heavy loads before `--help` answers."""

import os
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

from rocsweep._base.optional import require

BAD_DATA = 1
WRONG_CALL = 2
LOWER = "--lower-is-positive"
LOWER_FOR = "--lower-is-positive-for"

try:
    require("typer", "The command line")
    import typer
    from typer.core import TyperCommand
except ImportError as error:
    print(f"rocsweep: {error}", file=sys.stderr)
    sys.exit(WRONG_CALL)

# A lone \b keeps the lines of the paragraph below it as they are.
EXAMPLES = """\b
Examples:
  rocsweep scores.csv --label click --score pctr
  rocsweep logs/ --label click --score pctr --where "day >= '2027-01-03'"
  rocsweep logs/ --label click --score old --score new --group user --by country
  rocsweep s3://ads/logs/ --label click --score pctr --memory 2GB --html out.html
  cat 000000_0 | rocsweep - --no-header --label 1 --score 2 --json
  rocsweep logs/day=2027-01-04 --label click --score pctr --save mon.sweep
  rocsweep mon.sweep tue.sweep --plot week.png

Exit status: 0, or 1 for bad data, 2 for a wrong call, 130 after Ctrl-C.
"""

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = _with_models_named(args)
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            # The parser would keep the last value in silence.
            if times > 1 and not (option.multiple or getattr(option, "is_flag", True)):
                _refuse(f"{option.opts[0]} takes one value, but was given {times} times.")
        return super().parse_args(ctx, args)


def _with_models_named(args: list[str]) -> list[str]:
    """`--lower-is-positive` may name a model, and the parser has no optional values."""
    words = [part for arg in args for part in (arg.split("=", 1) if arg[:2] == "--" else [arg])]
    models = {value for option, value in pairwise(words) if option == "--score"}
    args = list(args)
    for at, (arg, following) in enumerate(pairwise([*args, ""])):
        if arg.startswith(LOWER + "="):
            args[at] = arg.replace(LOWER, LOWER_FOR, 1)
        elif arg == LOWER and following in models:
            if not os.path.exists(following):
                args[at] = LOWER_FOR
            elif len(models) > 1:
                _refuse(f"{following} is both a model and a path. Write {LOWER}={following}.")
    return args


def _refuse(message: str) -> NoReturn:
    print(f"rocsweep: {message}", file=sys.stderr)
    raise typer.Exit(WRONG_CALL)


def _show_version(asked: bool) -> None:
    if asked:
        from rocsweep._core import VERSION

        print(f"rocsweep {VERSION}")
        raise typer.Exit


@app.command(cls=_Command, epilog=EXAMPLES, no_args_is_help=True)
def rocsweep(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE",
            help="Parquet, CSV, TSV, Hive text, JSON Lines, Arrow or xlsx files; folders, globs or "
            "s3:// URLs of them; Delta or Iceberg tables; - for standard input; or saved sweeps.",
        ),
    ],
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The true class: 0/1, -1/1 or true/false.")
    ] = None,
    score: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A model's score. Repeat it to test against the first."),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The positive label, for any other pair.")
    ] = None,
    weight: Annotated[str | None, typer.Option(metavar="COL", help="Sampling weights.")] = None,
    trials: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Impressions a row; the label then counts the clicks."),
    ] = None,
    counts: Annotated[
        str | None, typer.Option(metavar="COL", help="How many equal rows each row stands for.")
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="COL", help="A user id: adds group AUC, and clusters the errors."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COL", help="Also report each value of this column.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="SQL", help="Keep only the rows that pass. Repeat it for AND."),
    ] = None,
    lower_is_positive: Annotated[
        bool,
        typer.Option(
            LOWER, help="Low scores mean the positive class. For one model only, add =COL."
        ),
    ] = False,
    lower_for: Annotated[list[str] | None, typer.Option(LOWER_FOR, hidden=True)] = None,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Drop and count rows with a missing value.")
    ] = False,
    memory: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE", help="For the whole process, such as 2GB. Default: half the machine's."
        ),
    ] = None,
    spill_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where rows go past that. Default: the temporary folder."),
    ] = None,
    threads: Annotated[
        int | None, typer.Option(metavar="N", help="For reading and sweeping. Default: all CPUs.")
    ] = None,
    separator: Annotated[
        str | None,
        typer.Option(metavar="CHAR", help=r"Such as ';', '\t' or '\x01'. Default: the header's."),
    ] = None,
    quote: Annotated[
        Literal["standard", "backslash", "none"] | None,
        typer.Option(help="How fields are quoted. Default: as the file's start shows."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as gbk or utf-16. Default: utf-8.")
    ] = None,
    no_header: Annotated[
        bool, typer.Option("--no-header", help="Columns are numbers from 1.")
    ] = False,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one self-contained page.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw ROC, KS and PR: .png, .svg or .pdf.")
    ] = None,
    language: Annotated[
        Literal["en", "zh"], typer.Option(help="Of the picture and the page.")
    ] = "en",
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the sweep, to merge with others.")
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Exact AUC, KS, precision-recall and calibration of the scores in logs of any size."""
    from rocsweep._base.errors import RequestError
    from rocsweep._command import run as _command
    from rocsweep._command.outputs import Outputs
    from rocsweep._sources import Request

    try:
        request = Request(
            label or "",
            tuple(score or ()),
            weight=weight,
            trials=trials,
            counts=counts,
            group=group,
            by=by,
            where=_command.parse_predicates(where),
            pos_label=_command.parse_label(positive),
            skip_missing=skip_missing,
            separator=_command.parse_separator(separator),
            quote=quote,
            encoding=encoding,
            header=not no_header,
        )
        outputs = Outputs(json, html, plot, language, save)
        lower = _command.parse_directions(lower_is_positive, lower_for, request)
        _command.run(sources, request, outputs, lower, memory, spill_dir, threads)
    except BrokenPipeError:
        raise
    except (ValueError, OSError, MemoryError, ImportError) as error:
        print(f"rocsweep: {_command.described(error)}", file=sys.stderr)
        is_wrong_call = isinstance(error, (RequestError, FileNotFoundError, ImportError))
        raise typer.Exit(WRONG_CALL if is_wrong_call else BAD_DATA) from None


def main() -> None:
    if sys.stderr is None:  # It was closed, and the next file to be opened would take its place.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    app(prog_name="rocsweep")
