"""A file larger than memory, through the command: python -m tests.benchmarks.large [--gigabytes 8]

The command runs under a limit on its memory (``ulimit -d``), with the file out of the page cache.
The plain time is that of reading the file and writing as many bytes as X has. It needs Linux.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import spudref
from spudref.io import Draft
from tests.benchmarks.timing import timed

PIECE = 2**23


def write_problem(path, n, p, snr_db, seed):
    rng = np.random.default_rng(seed)
    A = spudref.simulate(n, theta=0.1, seed=seed)[1]
    level = 0 if snr_db is None else 0.1**0.5 * 10 ** (-snr_db / 20)
    with Draft(path, "v7.3", True) as draft:
        Y = draft.matrix("Y", (n, p))
        for start in range(0, p, PIECE // n):
            X = np.zeros((min(PIECE // n, p - start), n))
            used = rng.random(X.shape, np.float32) < 0.1
            X[used] = rng.standard_normal(np.count_nonzero(used))
            noise = level and level * rng.standard_normal(X.shape, np.float32)
            Y[:, start : start + len(X)] = (X @ A.T + noise).T
    return A


def forget(path):
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def copy(source, target):
    buffer = bytearray(PIECE)
    with source.open("rb") as old, target.open("wb") as new:
        while count := old.readinto(buffer):
            new.write(memoryview(buffer)[:count])
        os.fsync(new.fileno())


def command(cap, *words):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))

    words = [sys.executable, "-m", "spudref", *map(str, words), "--json"]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, preexec_fn=limit).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--gigabytes", type=float, default=8)
    parser.add_argument("--cap", type=float, default=1, help="in gigabytes")
    parser.add_argument("--rows", type=int, default=32)
    parser.add_argument("--seed", type=int, default=70_000)
    arguments = parser.parse_args()
    n, cap = arguments.rows, int(arguments.cap * 1e9)
    for snr_db in (None, 30):
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "Y.mat"), Path(folder, "out.mat")
            A = write_problem(
                source, n, int(arguments.gigabytes * 1e9 / 8 / n), snr_db, arguments.seed
            )
            forget(source)
            plain = timed(copy, source, target)[1]
            target.unlink()
            forget(source)
            info, seconds = timed(command, cap, "recover", source, "-o", target)
            error = spudref.compare(spudref.load(target, "A"), A).error
        print(
            f"{f'{snr_db} dB' if snr_db else 'clean':<6} {info['status']:<12} error {error:.1e}, "
            f"estimate {info['error_estimate']:.1e}: {seconds:.1f} s, {seconds / plain:.1f} times "
            f"the plain {plain:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
