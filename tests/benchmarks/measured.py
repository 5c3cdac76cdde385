"""Measured data and dense sources, beside the best peer for each job.

    python -m tests.benchmarks.measured [information] [mixtures] [directions] [denoising]

Each peer gets its best settings in hindsight. The recordings are third-party data; see --data.
"""

import argparse
import secrets
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import spudref
from tests import recordings
from tests.benchmarks.noise import SHARED_DATA
from tests.benchmarks.peers import fastica
from tests.benchmarks.timing import timed
from tests.gate.problem import error, unit
from tests.recordings import information_removed, short_time_coefficients, worst_angle

SIGMA, SIDE = 25, 8


def ours(Y, **options):
    return spudref.recover(Y, **options).A


def picard(Y, **settings):
    from picard import picard

    whitening, rotation, _ = picard(Y, random_state=0, **settings)
    return np.linalg.inv(rotation @ whitening)


def amica(Y):
    from amica import AMICA

    return AMICA(max_iter=500, random_state=0, verbose=0).fit(Y.T).mixing_


PICARDS = [partial(picard, ortho=False, extended=extended) for extended in (False, True)]
PICARDS += [partial(picard, ortho=True)]
FASTICAS = [partial(fastica, fun=fun, whiten_solver="eigh") for fun in ("logcosh", "exp")]


def best_of(peers, Y, loss):
    """Return the least loss among the peers, and that peer's seconds."""
    return min((loss(A), seconds) for A, seconds in (timed(peer, Y) for peer in peers))


def information(data, rngs):
    print("Bits of mutual information removed (seconds). 'limited' has FastICA's time as limit.")
    print(f"{'':24}" + "".join(f"{name:>16}" for name in ("spudref", "AMICA", "Picard")), end="")
    print(f"{'FastICA':>16}{'limited':>16}")
    ecg, eeg = recordings.foetal_ecg(data), recordings.high_passed_eeg(data)
    cases = {
        "foetal ECG": ecg,
        "its second half": ecg[:, 1250:],
        "EEG, 32 channels": eeg,
        "its second half ": eeg[:, 15000:],
        "EEG, 19 channels": recordings.signal(data, "EEG19"),
    }
    for name, Y in cases.items():

        def loss(A, Y=Y):
            return -information_removed(A, Y)

        cells = [best_of(peers, Y, loss) for peers in ([ours], [amica], PICARDS, FASTICAS)]
        cells.append(best_of([partial(ours, time_limit=cells[-1][1])], Y, loss))
        print(f"{name:24}" + "".join(f"{-bits:8.2f} ({t:5.3g})" for bits, t in cells), flush=True)


def mixtures(data, rngs):
    def raw_voices(rng):
        S = recordings.some_voices(data, 4, rng)
        S, A = np.vstack([S, rng.standard_normal(S.shape[1])]), unit(rng.standard_normal((5, 5)))
        return np.round(127 * A @ S / np.abs(A @ S).max()), A

    def transformed(window, rng):
        A = unit(rng.standard_normal((4, 4)))
        return short_time_coefficients(A @ recordings.some_voices(data, 4, rng), window), A

    def dense(kind, rng):
        A = unit(rng.standard_normal((10, 10)))
        return A @ kind(rng)(size=(10, 4000)), A

    cases = {
        "8-bit voices and noise": raw_voices,
        **{f"voices, window {size}": partial(transformed, size) for size in (256, 512, 1024, 2048)},
        "Laplace": partial(dense, lambda rng: rng.laplace),
        "Student, 3 degrees": partial(dense, lambda rng: partial(rng.standard_t, 3)),
        "Student, 5 degrees": partial(dense, lambda rng: partial(rng.standard_t, 5)),
        "exponential": partial(dense, lambda rng: rng.exponential),
        "uniform": partial(dense, lambda rng: rng.uniform),
    }
    print("Median error of A (seconds), and the median of its ratio to the better peer's.")
    print(f"{'':24}" + "".join(f"{name:>16}" for name in ("spudref", "Picard", "FastICA", "ratio")))
    for name, draw in cases.items():
        figures = np.array(
            [
                [best_of(peers, Y, partial(error, A=A)) for peers in ([ours], PICARDS, FASTICAS)]
                for Y, A in map(draw, rngs())
            ]
        )
        ratio = np.median(figures[:, 0, 0] / figures[:, 1:, 0].min(axis=1))
        cells = "".join(f"{loss:8.4f} ({t:5.3f})" for loss, t in np.median(figures, axis=0))
        print(f"{name:24}{cells}{ratio:16.2f}", flush=True)


def clustered(Y, n, share, rng):
    """Cluster the directions of the loudest columns into n lines, from the best of ten starts."""
    lengths = np.linalg.norm(Y, axis=0)
    U, found = unit(Y[:, lengths > np.quantile(lengths, 1 - share)]), []
    for _ in range(10):
        A = U[:, rng.choice(U.shape[1], n, replace=False)]
        for _ in range(30):
            cosines = A.T @ U
            sines = np.sqrt(np.abs(1 - cosines**2)) + 1e-3  # weights for a median, not a mean
            A = unit(U @ (cosines * (sines == sines.min(axis=0)) / sines).T + 1e-9 * A)
        found.append((sines.min(axis=0).sum(), A))
    return min(found, key=lambda each: each[0])[1]


def directions(data, rngs):
    print("The worst atom's angle in degrees, as a median. Clustering is told the count.")
    print(f"{'':24}{'right count':>16}{'spudref':>16}{'clustering':>16}")
    for rows, n in ((2, 3), (2, 4), (3, 5)):
        figures, right = [], 0
        for rng in rngs():
            A = recordings.spread_atoms(rows, n, rng)
            Y = short_time_coefficients(A @ recordings.some_voices(data, n, rng), 1024)
            peers = [partial(clustered, n=n, share=share, rng=rng) for share in (0.01, 0.03, 0.1)]
            found, seconds = timed(ours, Y)
            right += found.shape == A.shape
            figures.append(
                [(worst_angle(found, A), seconds), best_of(peers, Y, partial(worst_angle, A=A))]
            )
        cells = "".join(f"{angle:8.2f} ({t:5.2f})" for angle, t in np.median(figures, axis=0))
        print(
            f"{f'{n} voices, {rows} channels':24}{f'{right}/{len(figures)}':>16}{cells}", flush=True
        )


def denoising(data, rngs):
    import spams
    from skimage import color
    from skimage import data as photographs

    def train(Y, **settings):
        return spams.trainDL(np.asfortranarray(Y), K=128, verbose=False, **settings)

    def psnr(image, means, patches):
        total, counts, (down, across) = 0 * image, 0 * image, np.array(image.shape) - SIDE + 1
        for (top, left), values in zip(np.ndindex(SIDE, SIDE), patches + means, strict=True):
            total[top : top + down, left : left + across] += values.reshape(down, across)
            counts[top : top + down, left : left + across] += 1
        return 10 * np.log10(255**2 / np.mean((total / counts - image) ** 2))

    print("PSNR in dB (seconds to train). SPAMS's OMP codes to 1.15 sigma, but for 'own codes'.")
    print(f"{'':24}" + "".join(f"{name:>16}" for name in ("spudref", "SPAMS", "own codes")))
    for name in ("camera", "chelsea", "coffee", "rocket"):
        image, rng = getattr(photographs, name)(), next(rngs())
        image = (255 * color.rgb2gray(image) if image.ndim == 3 else 1.0 * image)[64:320, 128:384]
        noisy = image + SIGMA * rng.standard_normal(image.shape)
        P = np.lib.stride_tricks.sliding_window_view(noisy, (SIDE, SIDE)).reshape(-1, SIDE**2).T
        P, score = np.asfortranarray(P - P.mean(axis=0)), partial(psnr, image, P.mean(axis=0))
        Y = P[:, rng.choice(P.shape[1], 10_000, replace=False)]

        def loss(A, P=P, score=score):
            A = np.asfortranarray(unit(A))
            return -score(A @ spams.omp(P, A, eps=(1.15 * SIGMA * SIDE) ** 2).toarray())

        result, seconds = timed(spudref.recover, Y, n_atoms=128)
        peers = [partial(train, lambda1=k * SIGMA, iter=i) for k in (2.5, 4) for i in (200, 1000)]
        cells = [(loss(result.A), seconds), best_of(peers, Y, loss)]
        print(f"{name:24}" + "".join(f"{-db:8.2f} ({t:5.2f})" for db, t in cells), end="")
        print(f"{score(result.A @ result.encode(P)):16.2f}", flush=True)


def main():
    parts = {part.__name__: part for part in (information, mixtures, directions, denoising)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--trials", type=int, default=10, help="mixtures of each kind")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="the first")
    parser.add_argument(
        "--data", type=Path, default=SHARED_DATA, help="holds recordings/, signals/"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"choose from {', '.join(parts)}; got {', '.join(unknown)}")
    if not arguments.data.is_dir() and arguments.parts != ["denoising"]:
        parser.error(f"{arguments.data} is absent. Name the folder of recordings with --data.")
    warnings.simplefilter("ignore")  # unresolved results, and peers that do not converge

    def rngs():
        return map(np.random.default_rng, range(arguments.seed, arguments.seed + arguments.trials))

    print(f"Seeds from {arguments.seed}")
    Y = np.random.default_rng(0).laplace(size=(4, 2000))
    for solver in (ours, *PICARDS, *FASTICAS):  # import outside the clock
        solver(Y)
    for name in arguments.parts or parts:
        parts[name](arguments.data, rngs)
        print()


if __name__ == "__main__":
    main()
