"""Write a synthetic ad log of any size, with the predictions of two click models.

    python examples/ad_log.py logs --rows 10_000_000
    rocsweep logs --label click --score pctr_base --score pctr_new --group user --by country

A few users see most of the ads, and each user has a taste for clicking that the models only partly
know, so one user's rows are not independent. `pctr_new` knows slightly more than `pctr_base`.
"""

import argparse
import datetime
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

FIRST_DAY = datetime.date(2027, 1, 1)
PART_ROWS = 2_000_000
WRITERS = 2
# Each country's percentage of the users, and its shift in the log odds of a click.
COUNTRIES = {
    "US": (30, 0.0),
    "IN": (20, -0.4),
    "BR": (14, 0.2),
    "DE": (10, -0.2),
    "JP": (9, -0.1),
    "GB": (8, 0.0),
    "FR": (6, 0.1),
    "KR": (3, 0.3),
}
COUNTRY_OF_PERCENTILE = np.repeat(
    np.arange(len(COUNTRIES), dtype=np.uint32), [share for share, _ in COUNTRIES.values()]
)
COUNTRY_SHIFTS = np.array([shift for _, shift in COUNTRIES.values()], dtype=np.float32)


def scramble(numbers):
    """A one-to-one hash, so that a user's traits need no table and are the same in every part."""
    mixed = (numbers + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed ^ (mixed >> np.uint64(32))


def bell(bits):
    """A bell-shaped trait of unit variance, from the low 16 bits."""
    share = (bits.astype(np.uint16).astype(np.float32) + 0.5) / 65536
    return np.log(share / (1 - share)) * np.float32(math.sqrt(3) / math.pi)


def sigmoid(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def impressions(rows, users, rng):
    """`rows` impressions of `users` users, in random order."""
    # The cube gives the busiest 1% of users a fifth of the rows.
    share = rng.random(rows)
    user = (share * share * share * users).astype(np.uint64)
    traits = scramble(user)
    country = COUNTRY_OF_PERCENTILE[(traits >> np.uint64(32)).astype(np.uint32) % 100]
    known_taste, hidden_taste = bell(traits), bell(traits >> np.uint64(16))
    ad, context = rng.standard_normal((2, rows), dtype=np.float32)

    base = -4.1 + COUNTRY_SHIFTS[country] + 0.5 * known_taste + 0.8 * ad
    new = base + 0.2 * context
    truth = new + 0.4 * hidden_taste
    # What a model doesn't know raises the mean rate; these offsets keep both calibrated.
    return pl.DataFrame(
        {
            "click": (rng.random(rows, dtype=np.float32) < sigmoid(truth)).astype(np.int8),
            "pctr_base": sigmoid(base + 0.085),
            "pctr_new": sigmoid(new + 0.068),
            "user": user.astype(np.int64),
            "country": pl.Series(list(COUNTRIES)).gather(country),
        }
    )


def write_log(folder, rows, *, users=None, days=7, file_format="parquet", seed=0):
    """Write `folder/day=YYYY-MM-DD/part-NNNNN.*`, a part at a time."""
    users = users or max(rows // 20, 1)

    def write_part(day, part, part_rows):
        frame = impressions(part_rows, users, np.random.default_rng([seed, day, part]))
        partition = Path(folder) / f"day={FIRST_DAY + datetime.timedelta(day)}"
        partition.mkdir(parents=True, exist_ok=True)
        path = partition / f"part-{part:05}.{file_format}"
        if file_format == "csv":
            frame.write_csv(path)
        else:
            frame.write_parquet(path, compression="snappy")

    with ThreadPoolExecutor(WRITERS) as pool:
        for day in range(days):
            day_rows = rows // days + (day < rows % days)
            writes = [
                pool.submit(write_part, day, part, min(PART_ROWS, day_rows - start))
                for part, start in enumerate(range(0, day_rows, PART_ROWS))
            ]
            try:
                for write in writes:
                    write.result()
            except BaseException:
                pool.shutdown(cancel_futures=True)
                raise


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--users", type=int, help="default: one for every 20 rows")
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if min(args.rows, args.days, 1 if args.users is None else args.users) < 1:
        parser.error("--rows, --users and --days must be at least 1")
    if args.folder.exists() and (args.folder.is_file() or any(args.folder.iterdir())):
        parser.error(f"{args.folder} is not an empty folder: remove it, or name another")
    write_log(
        args.folder,
        args.rows,
        users=args.users,
        days=args.days,
        file_format=args.format,
        seed=args.seed,
    )
    print(f"Wrote {args.rows:,} rows to {args.folder}")


if __name__ == "__main__":
    main()
