"""A progress bar on standard error, which leaves no trace."""

import time

from rocsweep._base.optional import require

require("rich", "The progress bar")

from rich.console import Console  # noqa: E402
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn  # noqa: E402


class ProgressBar:
    """Call it with the rows so far and the share of the source that is read, if known."""

    def __init__(self) -> None:
        self._display = Progress(
            TextColumn("{task.description}"),
            BarColumn(bar_width=24),
            TaskProgressColumn(),
            TextColumn("{task.fields[figures]}"),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,
        )
        self._start = time.monotonic()
        self._task = self._display.add_task("Reading", total=None, figures="")

    def __enter__(self) -> ProgressBar:
        self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._display.stop()

    def __call__(self, rows: int, done: float | None) -> None:
        seconds = max(time.monotonic() - self._start, 1e-3)
        figures = f"{rows:,} rows  {rows / seconds / 1e6:,.1f}M rows/s"
        if done == 1:
            self._display.remove_task(self._task)
            self._task = self._display.add_task("Sweeping", total=None, figures=f"{rows:,} rows")
        elif done:
            minutes, rest = divmod(round(seconds * (1 - done) / done), 60)
            figures += f"  {minutes}:{rest:02} left"
            self._display.update(self._task, total=1, completed=done, figures=figures)
        else:
            self._display.update(self._task, figures=figures)
