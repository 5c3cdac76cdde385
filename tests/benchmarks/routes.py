"""Every route beside its peer: python -m tests.benchmarks.routes [PART ...] [--seed S]

Each line has the least time of a few runs and the error, for spudref and then for the peer, and the
ratio of the times. Memory is the peak beyond Y itself, with X included.
"""

import argparse
import secrets
import time
import tracemalloc
import warnings

import numpy as np

import spudref
from tests.benchmarks.noise import picard_atoms
from tests.benchmarks.timing import timed
from tests.gate.problem import error


def best(work, *arguments, **options):
    time.sleep(0.12)  # lets the previous library's threads stop spinning
    seconds = []
    while sum(seconds) < 1 and len(seconds) < 5:
        value, elapsed = timed(work, *arguments, **options)
        seconds.append(elapsed)
    return value, min(seconds)


def memory(Y, **options):
    tracemalloc.start()
    spudref.recover(Y, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / Y.nbytes:.1f} times Y's memory"


def show(label, ours, peer, theirs, note=""):
    cells = "{:8.3f} s {:7.1e}"
    line = f"{label:<34}{cells.format(*ours)}  {peer:<9}{cells.format(*theirs)}"
    print(f"{line}{ours[0] / theirs[0]:7.2f}  {note}", flush=True)


def beside_picard(label, Y, A, note=""):
    """Picard gets the faster of its two modes, among those within 1.5 times its lower error."""
    result, seconds = best(spudref.recover, Y)
    runs = [best(picard_atoms, Y, len(Y), ortho) for ortho in (False, True)]
    runs = [(taken, error(atoms, A)) for atoms, taken in runs]
    theirs = min(run for run in runs if run[1] <= 1.5 * min(wrong for _, wrong in runs))
    show(label, (seconds, error(result.A, A)), "Picard", theirs, f"{result.status} {note}")


def encoding(seed):
    """The error is the share of the columns whose support is wrong. OMP may be told k or σ."""
    import spams

    Y, A, X = spudref.simulate(64, 50_000, k=5, n_atoms=256, snr_db=30, seed=seed)
    level, lengths = float(np.std(Y - A @ X)), np.linalg.norm(A, axis=0)
    visible = np.abs(X) * lengths[:, None] > 6 * level

    def wrong(codes):
        return np.mean(np.any(((codes != 0) & (X == 0)) | ((codes == 0) & visible), axis=0))

    for options, theirs in (
        ({"noise_level": level}, {"L": 64, "lambda1": 6.5 * level**2}),
        ({"max_nonzeros": 5}, {"L": 5}),
    ):
        codes, seconds = best(spudref.encode, A, Y, **options)
        for dtype in (np.float64, np.float32):
            samples, atoms = (np.asfortranarray(each, dtype) for each in (Y, A / lengths))
            found, taken = best(spams.omp, samples, atoms, **theirs)
            label = f"encode, {next(iter(options))}"
            peer = f"OMP {np.finfo(dtype).bits}"
            show(label, (seconds, wrong(codes)), peer, (taken, wrong(found.toarray())))


def overcomplete(seed):
    import spams

    Y, A, _ = spudref.simulate(64, 10_000, k=5, n_atoms=256, snr_db=30, seed=seed)
    samples = np.asfortranarray(Y / np.linalg.norm(Y, axis=0))
    atoms, taken = best(spams.trainDL, samples, K=256, lambda1=0.15, iter=300, verbose=False)
    for n_atoms in (256, None):
        result, seconds = best(spudref.recover, Y, n_atoms=n_atoms)
        label, ours = f"64 by 256, n_atoms={n_atoms}", (seconds, error(result.A, A))
        show(label, ours, "trainDL", (taken, error(atoms, A)), result.status)


def long(seed):
    for p in (100_000, 1_000_000):
        Y, A, X = spudref.simulate(16, p, theta=0.15, snr_db=30, seed=seed)
        oracle = error(np.linalg.solve(X @ X.T, X @ Y.T).T, A)
        beside_picard(f"n = 16, p = {p:,}", Y, A, f"(oracle {oracle:.1e}), {memory(Y)}")


def noisy(seed):
    for n in (16, 32, 64, 128):
        Y, A, _ = spudref.simulate(n, int(20 * n * np.log(n)), theta=0.15, snr_db=30, seed=seed)
        beside_picard(f"n = {n}, 30 dB", Y, A)


def unresolved(seed):
    rng = np.random.default_rng(seed)
    for n in (16, 64):
        A, shape = rng.standard_normal((n, n)), (n, int(20 * n * np.log(n)))
        beside_picard(f"n = {n}, Gaussian X", A @ rng.standard_normal(shape), A)
        beside_picard(f"n = {n}, Laplace X", A @ rng.laplace(size=shape), A)
        Y, A, _ = spudref.simulate(*shape, theta=0.3, snr_db=3, seed=seed)
        beside_picard(f"n = {n}, 3 dB", Y, A)


def tall(seed):
    for snr_db in (None, 30):
        Y, A, _ = spudref.simulate(5000, 1000, theta=0.15, n_atoms=20, snr_db=snr_db, seed=seed)
        result, seconds = best(spudref.recover, Y, n_atoms=20)
        taken = best(np.linalg.svd, Y, full_matrices=False)[1]
        label = "5,000 by 20, " + (f"{snr_db} dB" if snr_db else "no noise")
        note = f"{result.status}, {memory(Y, n_atoms=20)}"
        show(label, (seconds, error(result.A, A)), "SVD", (taken, np.nan), note)


def main():
    parts = {f.__name__: f for f in (encoding, overcomplete, long, noisy, unresolved, tall)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"choose from {', '.join(parts)}; got {', '.join(unknown)}")
    print(f"Seed {arguments.seed}")
    warnings.simplefilter("ignore")
    for name in arguments.parts or parts:
        parts[name](arguments.seed)


if __name__ == "__main__":
    main()
