"""Third-party recordings and stored MATLAB runs, shared by the tests and the benchmarks."""

import numpy as np
from scipy.io import loadmat
from scipy.signal import butter, sosfiltfilt, stft

import spudref
from tests.gate.problem import unit

# The other row of voices.mat is a guitar.
SPEAKERS = (0, 1, 2, 4, 5)


def signal(shared_data, name):
    contents = loadmat(shared_data / "signals" / f"icalab_{name}.mat")
    return next(value for key, value in contents.items() if key[0] != "_").astype(float)


def foetal_ecg(shared_data):
    return spudref.load(shared_data / "recordings" / "foetal_ecg.mat")


def high_passed_eeg(shared_data):
    Y = spudref.load(shared_data / "recordings" / "eeglab_data.set").astype(float)
    return sosfiltfilt(butter(4, 1, "highpass", fs=128, output="sos"), Y)


def some_voices(shared_data, n, rng):
    """Return n speakers at one loudness, each shifted round in time at random."""
    voices = spudref.load(shared_data / "recordings" / "voices.mat").astype(float)
    S = np.array(
        [np.roll(voices[row], rng.integers(10**6)) for row in rng.permutation(SPEAKERS)[:n]]
    )
    return S / S.std(axis=1, keepdims=True)


def spread_atoms(rows, n, rng):
    """Return random unit atoms that are at least 15 degrees apart."""
    while True:
        A = unit(rng.standard_normal((rows, n)))
        if np.abs(A.T @ A - np.eye(n)).max() < np.cos(np.radians(15)):
            return A


def worst_angle(found, A):
    """Return the most degrees from one of the true unit atoms to the nearest that was found."""
    return np.degrees(np.arccos(min(np.abs(unit(found).T @ A).max(axis=0).min(), 1)))


def information_removed(A, Y):
    """Return the bits of mutual information between Y's rows that the inverse of A removes."""

    def entropy(row):
        counts, edges = np.histogram(row, 100)
        shares = counts[counts > 0] / len(row)
        return np.log2(edges[1] - edges[0]) - shares @ np.log2(shares)

    components = sum(map(entropy, np.linalg.solve(A, Y)))
    return sum(map(entropy, Y)) - components - np.linalg.slogdet(A)[1] / np.log(2)


def short_time_coefficients(signals, window=512):
    """Return the real and imaginary parts of each row's short-time transform, side by side."""
    coefficients = stft(signals, nperseg=window)[2].reshape(len(signals), -1)
    return np.hstack([coefficients.real, coefficients.imag])


def dl_bcd_runs(shared_data, k):
    """Yield (Y, A, X, stored) with 40 dB of new noise. `stored` maps a method to its dictionary."""
    contents = loadmat(shared_data / "matlab-results" / "dl_bcd_first_sim.mat")
    rng = np.random.default_rng(k)
    for cell in contents["y"][contents["K_list"].ravel().tolist().index(k)]:
        runs = [run[0, 0] for run in cell.ravel()]
        if runs:
            A, X = runs[0]["trueDict"], runs[0]["trueEncoding"]
            Y = A @ X
            Y += 0.01 * np.sqrt(np.mean(Y**2)) * rng.standard_normal(Y.shape)
            yield Y, A, X, {str(run["name"][0]): run["dict"] for run in runs}
