"""Work on other threads while the caller is busy, with a bound on what waits."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice


def ahead[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Generator[Result]:
    """The results of `work` in order, computed at most `workers` ahead of the caller."""
    items = iter(items)
    first = list(islice(items, 2))
    # One item overlaps with nothing, and a thread costs as much as a small file.
    if len(first) < 2:
        yield from map(work, first)
        return
    pool = ThreadPoolExecutor(workers, "rocsweep-read")
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain((first.pop(0) for _ in range(2)), items):
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
