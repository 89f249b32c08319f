"""CPU time of `where`, by its kind and by its length, and of keys, on Parquet and on CSV."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import rocsweep

ROWS = 1_000_000
PREDICATES = ["hour > 9", "country != 'US'", "user % 10 = 0", "bid > floor", "day >= '2027-01-10'"]


def log() -> pl.DataFrame:
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "click": rng.integers(0, 2, ROWS),
            "user": rng.integers(0, ROWS // 10, ROWS),
            "country": rng.choice(["US", "DE", "JP"], ROWS),
            "hour": rng.integers(0, 24, ROWS),
            **{name: rng.random(ROWS).round(5) for name in ("pctr", "bid", "floor")},
        }
    )
    return frame.with_columns(day=pl.date(2027, 1, pl.col("hour") + 1).cast(pl.String))


def milliseconds(path: Path, options: dict[str, str]) -> float:
    start = time.process_time()
    rocsweep.evaluate("click", "pctr", data=path, **options)
    return (time.process_time() - start) * 1000


def show(folder: Path, frame: pl.DataFrame, cases: dict[str, dict[str, str]]) -> None:
    frame.write_parquet(parquet := folder / "log.parquet")
    frame.write_csv(csv := folder / "log.csv")
    print(f"{f'{len(frame):,} rows':24} {'Parquet':>10} {'CSV':>10}")
    for title, options in cases.items():
        best = (min(milliseconds(path, options) for _ in range(3)) for path in (parquet, csv))
        print(f"{title:24}", *(f"{one:7.0f} ms" for one in best))


def main() -> None:
    frame = log()
    kinds = {where: {"where": where} for where in PREDICATES}
    kinds |= {"group": {"group": "user"}, "by": {"by": "country"}}
    lengths = {
        f"{terms:,} ORs": {"where": " OR ".join(f"hour = {at}" for at in range(terms))}
        for terms in (20, 200, 2000)
    }
    with tempfile.TemporaryDirectory() as folder:
        show(Path(folder), frame, kinds)
        show(Path(folder), frame.head(1000), lengths)


if __name__ == "__main__":
    main()
