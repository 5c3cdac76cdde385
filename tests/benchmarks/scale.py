"""Large exact problems: python -m tests.benchmarks.scale"""

import argparse
import tracemalloc

import spudref
from tests.benchmarks.timing import timed


def seconds(work, repeats):
    value, first = timed(work)
    return min([first, *(timed(work)[1] for _ in range(repeats - 1))]), value


def report(n, p, seed):
    Y, A = spudref.simulate(n, p, theta=0.1, seed=seed)[:2]
    product = seconds(lambda: A @ Y, 3)[0]
    elapsed, result = seconds(lambda: spudref.recover(Y), 3 if n <= 512 else 1)
    status, error = result.status, spudref.compare(result.A, A).error
    del result
    tracemalloc.start()
    spudref.recover(Y)
    memory = tracemalloc.get_traced_memory()[1] / Y.nbytes
    tracemalloc.stop()
    print(
        f"{n:5} {Y.shape[1]:9} {elapsed:8.3f} {elapsed / product:9.1f} {memory:9.2f}"
        f" {error:7.0e}  {status}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[512, 1024])
    parser.add_argument("--seed", type=int, default=80_000)
    arguments = parser.parse_args()
    print("    n         p  seconds  products  memory/Y   error")
    for n in arguments.sizes:
        report(n, None, arguments.seed)
    for p in (10**4, 10**5, 10**6):
        report(32, p, arguments.seed)


if __name__ == "__main__":
    main()
