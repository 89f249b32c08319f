"""How soon Ctrl-C stops each kind of call: `python benches/ctrl_c.py [ROWS] [CALL...]`.

Each call runs once to its end, to find the longest stretch without a look for signals, and is then
interrupted at several moments. Unix only.
"""

import signal
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "faults"))
from fault_calls import CALLS, make_log

MOMENTS = (0.1, 0.3, 0.5, 0.7, 0.85)


def duration_and_longest_deafness(call):
    looks = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: looks.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    looks.append(time.perf_counter())
    return looks[-1] - looks[0], np.diff(looks).max()


def response(call, delay):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    sent = time.perf_counter() + delay
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        for _ in range(10):
            call()
    except KeyboardInterrupt:
        return time.perf_counter() - sent
    return np.inf


def main(rows="20e6", *names):
    log = make_log(int(float(rows)))
    print(f"{'call':12} {'takes':>7} {'deaf for':>9} {'slowest stop':>13}   (seconds)")
    for name in names or CALLS:

        def call(name=name):
            CALLS[name](log)

        duration, deafness = duration_and_longest_deafness(call)
        slowest = max(response(call, duration * moment) for moment in MOMENTS)
        print(f"{name:12} {duration:7.2f} {deafness:9.2f} {slowest:13.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
