"""A GPU beside the CPU: python -m tests.benchmarks.device [--library cupy] [--sizes N ...]

Each time is the better of two runs, with Y already on the device.
"""

import argparse
import warnings

import numpy as np

import spudref
from spudref.arrays import to_host
from tests.benchmarks.timing import timed
from tests.gate.problem import error


def placed(Y, library):
    if library == "cupy":
        import cupy

        return cupy.asarray(Y)
    import torch

    return torch.tensor(Y, device="cuda")


def seconds(work, Y, runs):
    def finished():
        value = work(Y)
        float(getattr(value, "X", value)[0, 0])  # reading an entry waits for the device
        return value

    return min((timed(finished) for _ in range(runs)), key=lambda run: run[1])


def report(label, work, Y, A, library, on_cpu=True):
    cells = []
    for place, runs in [(placed(Y, library), 2), (Y, 1)][: 1 + on_cpu]:
        value, taken = seconds(work, place, runs)
        if isinstance(value, spudref.Result):
            cells.append(f"{taken:8.3f} s {error(to_host(value.A), A):7.1e} {value.status:<12}")
        else:
            cells.append(f"{taken:8.3f} s {np.std(Y - A @ to_host(value)):7.1e} {'residual':<12}")
    print(f"{label:<38}", *cells, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--library", choices=("torch", "cupy"), default="torch")
    parser.add_argument("--sizes", type=int, nargs="*", default=[256, 1024, 4096])
    parser.add_argument("--seed", type=int, default=80_000)
    arguments = parser.parse_args()
    library, seed = arguments.library, arguments.seed
    warnings.simplefilter("ignore", spudref.UnresolvedWarning)
    print(f"{'':38} {'GPU':^31} {'CPU':^31}")
    for n in arguments.sizes:
        Y, A, _ = spudref.simulate(n, theta=0.1, seed=seed)
        report(f"exact, n = {n}", spudref.recover, Y, A, library, on_cpu=n <= 1024)
    for n, p in ((128, 12_422), (64, 500_000)):
        Y, A, _ = spudref.simulate(n, p, theta=0.15, snr_db=30, seed=seed)
        report(f"30 dB, n = {n}, p = {p:,}", spudref.recover, Y, A, library)
    Y, A, X = spudref.simulate(64, 500_000, k=5, n_atoms=256, snr_db=30, seed=seed)
    level = float(np.std(Y - A @ X))
    label = "encode, 64 by 256, p = 500,000"
    report(label, lambda Y: spudref.encode(A, Y, noise_level=level), Y, A, library)


if __name__ == "__main__":
    main()
