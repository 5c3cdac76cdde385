"""How far past `time_limit` each route runs: python -m tests.benchmarks.limits [--limits S ...]

It is allowed 20% more, and one pass over Y: that is the time to encode Y with the result, and to
whiten it once. A star marks a run that took longer.
"""

import argparse
import re
from functools import partial

import numpy as np

from spudref import simulate
from spudref.solvers.data.whitening import whiten
from spudref.solvers.precision import Precision
from tests.benchmarks.timing import timed
from tests.problems import recover_quietly

CASES = {
    "exact, n = 512": (partial(simulate, 512, theta=0.1), {}),
    "exact, n = 1024": (partial(simulate, 1024, theta=0.1), {}),
    "exact, n = 60, θ = 0.7": (partial(simulate, 60, theta=0.7), {}),
    "exact, 64 by 256": (partial(simulate, 64, 10_000, k=5, n_atoms=256), {}),
    "30 dB, n = 128": (partial(simulate, 128, 12_000, theta=0.15, snr_db=30), {}),
    "30 dB, n = 256": (partial(simulate, 256, 30_000, theta=0.1, snr_db=30), {}),
    "30 dB, p = 1,000,000": (partial(simulate, 16, 10**6, theta=0.15, snr_db=30), {}),
    "10 dB, p = 1,000,000": (partial(simulate, 16, 10**6, theta=0.15, snr_db=10), {}),
    "30 dB, 64 by 256": (partial(simulate, 64, 10_000, k=5, n_atoms=256, snr_db=30), {}),
    "30 dB, 5,000 by 20": (
        partial(simulate, 5000, 1000, k=3, n_atoms=20, snr_db=30),
        {"n_atoms": 20},
    ),
    "dense, n = 128": (partial(simulate, 128, 12_000, theta=1), {}),
    "dense, p = 1,000,000": (partial(simulate, 16, 10**6, theta=1), {}),
    "dense, 1,024 atoms asked": (partial(simulate, 64, 20_000, theta=1), {"n_atoms": 1024}),
    "sc, n = 100": (partial(simulate, 100, theta=0.4), {"method": "sc"}),
    "proj, n = 200": (partial(simulate, 200, theta=0.2), {"method": "proj"}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--limits", type=float, nargs="+", default=[0.5, 2])
    parser.add_argument("--only", default="", help="a pattern for the cases' names")
    parser.add_argument("--seed", type=int, default=60_000)
    arguments = parser.parse_args()
    print(f"{'':28}", *(f"{f'limit {limit} s':^38}" for limit in arguments.limits))
    for name, (draw, options) in CASES.items():
        if re.search(arguments.only, name):
            Y, cells = draw(seed=arguments.seed)[0], []
            for limit in arguments.limits:
                result, seconds = timed(recover_quietly, Y, time_limit=limit, **options)
                whitening = timed(whiten, Y, Precision())[1] if len(Y) <= Y.shape[1] else 0
                allowed = 1.2 * limit + timed(result.encode, Y)[1] + whitening
                star = np.where(seconds > allowed, "*", " ")
                cells.append(f"{seconds:6.2f} s of {allowed:5.2f}{star} {result.status:<18}")
            print(f"{name:<28}", *cells, flush=True)


if __name__ == "__main__":
    main()
