"""Every function, method and option, through each interface, size and shape: the worst cells first.

    python benches/survey.py [WORD ...] [--max-rows 1e6] [--min-rows 1e4] [--show 15]

A cell runs if its name holds all the words, such as `shape float32` or `interface pandas`.
Peers stop at --peer-rows. A larger cell is set against their cost a row at that size, which is
kind to them, since sorting costs more a row as rows grow.
"""

import argparse
import sys
import time
import warnings
from functools import cache
from typing import NamedTuple

import numpy as np

from workloads import limit_threads, machine

MOST_SHAPE_RATIO = 2
SHAPES_JUDGED_FROM = 1_000_000


class Result(NamedTuple):
    name: str
    rows: int
    seconds: float
    peer: str | None
    to_peer: float | None
    usual: str | None
    to_usual: float | None
    is_shape: bool

    @property
    def is_judged_shape(self):
        return self.is_shape and self.usual is not None and self.rows >= SHAPES_JUDGED_FROM

    @property
    def loses_to_peer(self):
        return self.peer is not None and self.to_peer > 1

    @property
    def is_slow_shape(self):
        return self.is_judged_shape and self.to_usual > MOST_SHAPE_RATIO


def shortest(call, seconds, repeats):
    """The best time and the answer. A first call pays for fresh pages, so most run again."""
    best, spent, count = np.inf, 0.0, 0
    while spent < seconds or (count < repeats and spent < 1.2):
        start = time.perf_counter()
        answer = call()
        took = time.perf_counter() - start
        best, spent, count = min(best, took), spent + took, count + 1
    return best, answer


class Survey:
    def __init__(self, cells, peer_rows):
        self.cells = {cell.name: cell for cell in cells}
        self.peer_rows = peer_rows
        self.timings = {}
        self.fastest_peer = cache(self._time_peers)

    def ours(self, name, rows, again=False):
        known = self.timings.get((name, rows))
        if known is None or again:
            seconds, answer = shortest(self.cells[name].prepare(rows), 0.1 if again else 0.02, 3)
            seconds = min(seconds, known[0]) if known else seconds
            self.timings[name, rows] = seconds, answer if isinstance(answer, float) else None
        return self.timings[name, rows]

    def _time_peers(self, name, rows):
        """Of those that accept the input, and agree with our answer."""
        seconds, answer = self.ours(name, rows)
        found = []
        for peer, call in self.cells[name].peers(rows).items():
            if peer == "rocsweep":
                continue
            try:
                took, theirs = shortest(call, 0.005, 1)
            except Exception:
                continue
            if answer is not None and not np.isclose(theirs, answer, rtol=1e-3):
                print(f"{name}, {rows:,}: {peer} gives {theirs}, not {answer}", file=sys.stderr)
                continue
            if took < 5 * seconds or took < 0.05:  # worth a second look
                took = min(took, shortest(call, 0.005, 2)[0])
            found.append((took, peer))
        return min(found, default=None)

    def measure(self, cell, rows, again=False):
        seconds, _ = self.ours(cell.name, rows, again)
        peer = to_peer = to_usual = None
        peer_rows = min(rows, self.peer_rows)
        if cell.peers and (found := self.fastest_peer(cell.name, peer_rows)):
            peer, to_peer = found[1], (seconds / rows) / (found[0] / peer_rows)
        if cell.usual:
            to_usual = seconds / self.ours(cell.usual, rows)[0]
        return Result(cell.name, rows, seconds, peer, to_peer, cell.usual, to_usual, cell.is_shape)


def print_worst(title, results, ratio, beside, count):
    print(f"\n{title}\n\n| Cell | Rows | µs | ns a row | Ratio | To |\n|---|--:|--:|--:|--:|---|")
    for result in sorted(results, key=ratio, reverse=True)[:count]:
        name, rows, seconds = result[:3]
        figures = f"{seconds * 1e6:,.1f} | {seconds / rows * 1e9:,.1f} | {ratio(result):.2f}"
        print(f"| {name} | {rows:,} | {figures} | {beside(result)} |")


def print_verdict(claim, judged, failed):
    if judged:
        verdict = f"fails in {failed} of" if failed else "holds in all"
        print(f"{claim}: {verdict} {judged} cells.")


def print_results(results, count):
    with_peer = [r for r in results if r.peer]
    shapes = [r for r in results if r.is_judged_shape]
    others = [r for r in results if r.usual and not r.is_shape]
    if with_peer:
        title = "Our time over the fastest peer's"
        print_worst(title, with_peer, lambda r: r.to_peer, lambda r: r.peer, count)
    for title, chosen in (("Shapes", shapes), ("Interfaces, options and methods", others)):
        if chosen:
            title += ", over our usual case"
            print_worst(title, chosen, lambda r: r.to_usual, lambda r: r.usual, count)
    print()
    print_verdict(
        "No cell is slower than a peer", len(with_peer), sum(r.loses_to_peer for r in with_peer)
    )
    print_verdict(
        f"For NumPy input of 1M rows and more, no shape costs over {MOST_SHAPE_RATIO}x "
        "the balanced case of its type",
        len(shapes),
        sum(r.is_slow_shape for r in shapes),
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*")
    parser.add_argument("--min-rows", type=float, default=0)
    parser.add_argument("--max-rows", type=float, default=np.inf)
    parser.add_argument("--peer-rows", type=float, default=1e6)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--show", type=int, default=15, help="cells in each table")
    parser.add_argument("--verbose", action="store_true", help="print each cell as it ends")
    options = parser.parse_args()
    limit_threads(options.threads)
    from rocsweep import _core
    from survey_cells import cells

    warnings.simplefilter("ignore")
    start = time.perf_counter()
    survey = Survey(cells(), int(options.peer_rows))
    chosen = [
        (cell, rows)
        for cell in survey.cells.values()
        for rows in cell.sizes
        if options.min_rows <= rows <= options.max_rows
        and all(word.lower() in cell.name.lower() for word in options.words)
    ]
    # By size, so that neighbours share their data.
    results = []
    for cell, rows in sorted(chosen, key=lambda pair: pair[1]):
        results.append(result := survey.measure(cell, rows))
        if options.verbose:
            took = f"{result.seconds / rows * 1e9:,.2f} ns a row"
            print(
                f"{time.perf_counter() - start:4.0f} s  {cell.name}, {rows:,}: {took}", flush=True
            )
    # One noisy spell should not decide a verdict.
    results = [
        survey.measure(survey.cells[r.name], r.rows, again=r.loses_to_peer or r.is_slow_shape)
        for r in results
    ]
    print(f"{machine()}; {options.threads} threads; {_core.instruction_set()}")
    print(f"{len(results)} cells in {time.perf_counter() - start:.0f} s")
    print_results(results, options.show)


if __name__ == "__main__":
    main()
