"""Measured data, and rows with no zeros, through `recover`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spudref
from spudref.solvers.refine import bases, unmixing
from tests import recordings
from tests.gate import planting
from tests.gate.problem import error, unit
from tests.problems import recover_quietly
from tests.recordings import information_removed, short_time_coefficients, worst_angle


def mixed(S, rows=None, seed=0):
    A = unit(np.random.default_rng(seed).standard_normal((rows or len(S), len(S))))
    return A @ S, A


@pytest.fixture(scope="module")
def assorted():
    """Laplace, uniform, a hum, and two Gaussian rows, with an offset."""
    rng, p = np.random.default_rng(0), 8000
    S = [rng.laplace(size=p), rng.uniform(-2, 2, p), np.sin(0.7 * np.arange(p))]
    Y, A = mixed(np.vstack([*S, rng.standard_normal((2, p))]))
    result = recover_quietly(Y + 5)
    return Y + 5, A, result, np.abs(result.A.T @ A).argmax(axis=0)


def test_the_reason_names_each_kind_of_row(assorted):
    *_, result, (laplace, uniform, hum, *_) = assorted
    assert result.status == "unresolved"
    for kind, row in (("heavy-tailed", laplace), ("sub-Gaussian", uniform), ("a hum", hum)):
        assert f"{kind} in row {row + 1}" in result.reason
    assert "; Gaussian in rows" in result.reason


def test_the_good_atoms_of_an_unresolved_result_are_marked(assorted):
    _, A, result, rows = assorted
    assert_array_equal(np.flatnonzero(result.reproducible), np.sort(rows[:3]))
    assert error(result.A[:, rows[:3]], A[:, :3]) < min(
        3 * result.atom_errors[rows[:3]].max(), 0.05
    )
    assert "reproducible on halves" in result.summary()
    assert not result.verified.any()


def test_rows_with_no_zeros_reproduce_y_and_are_saved(assorted, tmp_path):
    Y, _, result, _ = assorted
    assert result.noise_level == 0
    assert_allclose(result.A @ result.X + result.offset, Y, atol=1e-8)
    result.save(tmp_path / "out.mat")
    loaded = spudref.Result.load(tmp_path / "out.mat")
    assert_allclose(loaded.encode(Y[:, :9]), result.X[:, :9], atol=1e-8)
    assert_array_equal(loaded.reproducible, result.reproducible)
    assert_array_equal(
        spudref.load(tmp_path / "out.mat", "info.reproducible").ravel(), result.reproducible
    )


def test_the_picture_of_rows_with_no_zeros_has_their_traces_and_errors(assorted):
    from matplotlib import pyplot

    from spudref.plot import plot_result

    result = assorted[2]
    _, traces, errors, _ = (figure := plot_result(result)).axes
    assert len(traces.lines) == 5
    assert [bar.get_width() for bar in errors.patches] == result.atom_errors.tolist()
    assert len({bar.get_facecolor() for bar in errors.patches}) == 2
    pyplot.close(figure)


@pytest.mark.parametrize("kind", ["laplace", "uniform", "exponential"])
def test_dense_sources_are_unmixed_better_than_by_fastica(kind):
    from tests.benchmarks.peers import fastica

    problems = [
        mixed(getattr(np.random.default_rng(seed), kind)(size=(6, 3000)), seed=seed)
        for seed in range(5)
    ]
    ratios = [error(recover_quietly(Y).A, A) / error(fastica(Y), A) for Y, A in problems]
    assert np.median(ratios) < 1


def test_dense_sources_in_more_rows_with_noise():
    rng = np.random.default_rng(0)
    Y, A = mixed(rng.uniform(-1, 1, (5, 4000)), rows=30)
    Y += 0.01 * rng.standard_normal(Y.shape)
    result = recover_quietly(Y)
    assert result.A.shape == A.shape
    assert error(result.A, A) < 3 * np.sqrt(np.mean(result.atom_errors**2)) < 0.15
    assert result.noise_level == pytest.approx(0.01, rel=0.1)
    assert (Y - result.A @ result.X - result.offset).std() < 1.05 * result.noise_level


@pytest.mark.parametrize("value", [0, 7])
def test_a_flat_channel_is_reproduced(assorted, value):
    Y = np.vstack([assorted[0], np.full(8000, value)])
    result = recover_quietly(Y)
    assert_allclose(result.A @ result.X + result.offset, Y, atol=1e-7)


def test_fewer_atoms_than_sources_still_have_no_zeros(assorted):
    result = recover_quietly(assorted[0], n_atoms=3)
    assert result.X.shape == (3, 8000)
    assert result.X.all()


def test_coarse_whole_numbers_are_unmixed():
    Y, A = mixed(np.random.default_rng(0).laplace(size=(3, 20000)) ** 3)
    assert error(recover_quietly(np.round(Y).astype(np.int16)).A, A) < 0.02


@pytest.mark.parametrize("extra", [0, 1])
@pytest.mark.parametrize("rows", [5, 8])
def test_heavy_tails_are_counted_in_any_number_of_rows(rows, extra):
    rng = np.random.default_rng(0)
    Y, A = mixed(planting.heavy_tails(rng.standard_normal((rows + extra, 2000)), rng), rows)
    result = recover_quietly(Y)
    assert result.A.shape == A.shape
    assert error(result.A, A) < 0.02


@pytest.mark.parametrize("p", [5, 12, 30, 90])
@pytest.mark.parametrize("n_atoms", [None, 1, 2])
def test_too_few_samples_to_halve(p, n_atoms):
    result = recover_quietly(np.random.default_rng(p).standard_cauchy((2, p)), n_atoms=n_atoms)
    assert np.isfinite(result.A @ result.X).all()
    assert len(result.atom_errors) == len(result.X) == (n_atoms or len(result.X))


def test_a_long_recording_of_one_source_has_rank_one():
    Y = mixed(np.random.default_rng(0).laplace(size=(1, 6000)) ** 3, rows=4)[0]
    assert spudref.recover(np.vstack([Y, 0 * Y[:1]])).rank == 1


def test_a_time_limit_that_has_passed_still_unmixes():
    Y, A = mixed(np.random.default_rng(0).laplace(size=(4, 2000)))
    result = recover_quietly(Y, time_limit=1e-9)
    assert result.atom_errors.tolist() == [1] * 4
    assert_allclose(result.A @ result.X + result.offset, Y, atol=1e-8)
    assert result.A.shape == A.shape


def test_the_entropys_gradient_is_its_slope():
    rng = np.random.default_rng(0)
    Z, W = rng.laplace(size=(3, 20000)).astype(np.float32) / 2**0.5, np.eye(3, dtype=np.float32)
    W[0, 1], W[2, 0] = 0.3, -0.2
    entropy, E = unmixing.Entropy(Z, W, np.full((3, 1), 0.5, np.float32), True), 0 * W
    E[0, 1] = 0.05
    slope = (entropy(W + E @ W)[0] - entropy(W - E @ W)[0]) / 0.1
    assert entropy(W)[1]()[0][0, 1] == pytest.approx(slope, rel=0.05)


def test_the_gradient_over_bases_is_its_slope():
    rng = np.random.default_rng(0)
    U, a, step = unit(rng.standard_normal((3, 200))), rng.standard_normal(15), 1e-6 * np.eye(15)
    slopes = [(bases._cost(a + e, U, 0.1)[0] - bases._cost(a - e, U, 0.1)[0]) / 2e-6 for e in step]
    assert_allclose(bases._cost(a, U, 0.1)[1], slopes, atol=1e-5)


def test_noise_in_patches_is_found_and_left_out_of_their_codes():
    rng = np.random.default_rng(0)
    clean = np.tanh(np.linspace(-8, 8, 32)[:, None] + rng.uniform(-8, 8, 3000)) * rng.normal(
        size=3000
    )
    result = recover_quietly(clean + 0.1 * rng.standard_normal(clean.shape), n_atoms=40)
    assert result.noise_level == pytest.approx(0.1, rel=0.15)
    assert (result.A @ result.X + result.offset - clean).std() < result.noise_level


@pytest.mark.parametrize(
    ("recording", "bits"), [(recordings.foetal_ecg, 8.55), (recordings.high_passed_eeg, 62.9)]
)
def test_recordings_lose_as_much_information_as_by_ica(shared_data, recording, bits):
    Y = recording(shared_data)
    result = recover_quietly(Y)
    assert result.status == "unresolved"
    assert information_removed(result.A, Y) > bits
    assert result.reproducible.sum() >= 3


@pytest.mark.parametrize("leads", [[0, 6, 7], [0, 2, 4, 7], [1, 2, 5, 6]])
def test_a_smooth_background_is_not_taken_for_noise(shared_data, leads):
    result = recover_quietly(recordings.foetal_ecg(shared_data)[leads])
    assert (result.status, result.noise_level, len(result.X)) == ("unresolved", 0, len(leads))


def test_noisy_speech_keeps_the_fit_that_knows_of_the_noise(shared_data):
    rng = np.random.default_rng(0)
    A = planting.with_condition(15)(rng.standard_normal((3, 3)), rng)
    Y = A @ recordings.some_voices(shared_data, 3, rng)
    result = recover_quietly(short_time_coefficients(Y + 0.03 * rng.standard_normal(Y.shape)))
    assert worst_angle(result.A, A) < 1
    assert result.noise_level > 0


@pytest.mark.parametrize(("rows", "n"), [(2, 3), (2, 4), (3, 5)])
def test_more_voices_than_channels_are_counted(shared_data, rows, n):
    rng = np.random.default_rng(0)
    A = recordings.spread_atoms(rows, n, rng)
    Y = short_time_coefficients(A @ recordings.some_voices(shared_data, n, rng), 1024)
    result = recover_quietly(Y)
    assert result.A.shape == A.shape
    assert f"{n} heavy-tailed sources" in result.reason
    assert worst_angle(result.A, A) < 0.6
    assert (Y - result.A @ result.X - result.offset).std() < result.noise_level
