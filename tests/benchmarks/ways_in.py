"""One recovery through each way in: python -m tests.benchmarks.ways_in

The command's time includes starting Python and reading and writing the files. The wrapper's is
measured inside a running Octave.
"""

import os
import shutil
import subprocess
import sys
import tempfile

import spudref
from spudref.cli.matlab_path import FOLDER
from spudref.estimator import SpudDictionaryLearning
from tests.benchmarks.timing import timed

REPEATS = 3


def least(function, *arguments, **options):
    return min(timed(function, *arguments, **options)[1] for _ in range(REPEATS))


def wrapper(folder):
    octave = shutil.which("octave-cli")
    if octave is None:
        return float("nan")
    code = (
        f"addpath(getenv('FOLDER')); load in.mat; for k = 1:{REPEATS}, "
        "tic; [A, X] = spudref_recover(Y); disp(toc); end"
    )
    environment = {**os.environ, "FOLDER": str(FOLDER), "SPUDREF_PYTHON": sys.executable}
    command = [octave, "--quiet", "--norc", "--no-history", "--eval", code]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return min(map(float, done.stdout.split()))


def main():
    print("   n        p  function  estimator  command  wrapper   error  (seconds)")
    command = [sys.executable, "-m", "spudref", "recover", "in.mat", "-o", "out.mat", "--force"]
    for n, p, snr_db in (
        (20, None, None),
        (400, None, None),
        (32, 500_000, None),
        (20, 1200, 30),
        (16, 200_000, 30),
    ):
        Y, A, _ = spudref.simulate(n, p, theta=0.15, snr_db=snr_db, seed=60_000)
        with tempfile.TemporaryDirectory() as folder:
            spudref.save(f"{folder}/in.mat", {"Y": Y})
            seconds = (
                least(spudref.recover, Y),
                least(SpudDictionaryLearning().fit, Y.T.copy()),
                least(subprocess.check_output, command, cwd=folder),
                wrapper(folder),
            )
            error = spudref.compare(spudref.load(f"{folder}/out.mat", "A"), A).error
        print(f"{n:4} {Y.shape[1]:8}", *(f"{value:9.3f}" for value in seconds), f"{error:7.0e}")


if __name__ == "__main__":
    main()
