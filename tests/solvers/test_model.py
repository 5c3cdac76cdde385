"""Y = A X + offset + noise, through `recover`, for every shape of A."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spudref
from spudref import compare, recover, simulate
from tests.gate import planting
from tests.gate.planting import plant
from tests.gate.problem import error, outcome
from tests.problems import recover_quietly
from tests.recordings import dl_bcd_runs, short_time_coefficients, signal

SHAPES = {
    "tall": {"rows": 30, "n": 10, "p": 600, "k": 2},
    "square": {"n": 12, "p": 800, "k": 3},
    "over-complete": {"rows": 12, "n": 20, "p": 900, "k": 2},
}


def planted(seed=0, **options):
    return plant(np.random.default_rng(seed), **options)


@pytest.mark.parametrize("shape", SHAPES)
class TestEveryShape:
    @pytest.mark.parametrize("change", [planting.add_offset, planting.remove_mean])
    def test_an_offset_costs_clean_data_nothing(self, shape, change):
        problem = planted(**SHAPES[shape], then=change)
        result = recover(problem.Y)
        assert result.status == "exact"
        assert compare(result.A, problem.A).error < 1e-10
        assert np.count_nonzero(result.X) == np.count_nonzero(problem.X)
        assert_allclose(result.offset, problem.offset, atol=1e-9 * np.abs(problem.Y).max())
        assert_allclose(result.encode(problem.Y), result.X, atol=1e-8)
        assert "Offset" in result.summary()

    @pytest.mark.parametrize("snr_db", [None, 20, 50])
    def test_the_fields_mean_one_thing(self, shape, snr_db):
        problem = planted(**SHAPES[shape], snr_db=snr_db)
        result, noise = recover(problem.Y), problem.Y - problem.A @ problem.X
        assert result.status == ("approximate" if snr_db else "exact")
        assert result.A.shape == problem.A.shape
        assert_array_equal(result.offset, np.zeros((len(problem.Y), 1)))
        assert result.verified.all()
        assert all(finding.passed and not finding.advice for finding in result.findings)
        assert result.noise_level == pytest.approx(noise.std(), rel=0.1, abs=1e-15)
        assert result.error_estimate == pytest.approx(np.sqrt(np.mean(result.atom_errors**2)))
        assert result.error_estimate == pytest.approx(error(result.A, problem.A), 0.6, 1e-12)
        assert (problem.Y - result.A @ result.X).std() < 1.05 * noise.std() + 1e-11
        assert_allclose(result.encode(problem.Y), result.X, atol=1e-10)
        assert_allclose(result.encode(problem.Y[:, 5:9]), result.X[:, 5:9], atol=1e-4)

    @pytest.mark.parametrize("snr_db", [None, 30])
    def test_the_units_of_the_rows_change_nothing(self, shape, snr_db):
        Y = planted(**SHAPES[shape], snr_db=snr_db).Y
        units = np.geomspace(1e-3, 1e3, len(Y))[:, None]
        plain, scaled = recover(Y), recover(Y * units)
        assert scaled.status == plain.status
        assert error(scaled.A / units, plain.A) < (plain.error_estimate / 3 if snr_db else 1e-10)

    @pytest.mark.parametrize("snr_db", [None, 40])
    def test_outliers_are_listed_and_stated(self, shape, snr_db):
        problem = planted(**SHAPES[shape], snr_db=snr_db, then=planting.with_outliers(5, 10))
        result = problem.solve()
        assert outcome(problem, result) in ("exact", "approximate")
        assert len(set(result.outliers) ^ set(problem.outliers)) <= (3 if snr_db else 0)
        assert "20% of the columns" in result.reason

    @pytest.mark.parametrize("snr_db", [None, 30])
    @pytest.mark.parametrize("scale", [1e-200, 1e200])
    def test_any_scale_with_zero_and_copied_columns(self, shape, snr_db, scale):
        problem = planted(**SHAPES[shape], snr_db=snr_db)
        Y = np.hstack([np.zeros((len(problem.Y), 900)), problem.Y, np.tile(problem.Y[:, :1], 2000)])
        result = recover(Y * scale)
        assert error(result.A, problem.A) < max(3 * result.error_estimate, 1e-10) < 0.05
        assert not result.X[:, :900].any()
        assert np.linalg.norm(result.A @ (result.X / scale) - Y) < 0.05 * np.linalg.norm(Y)

    @pytest.mark.parametrize("snr_db", [None, 30])
    @pytest.mark.parametrize("excess", [-1, 2])
    def test_insisting_on_a_wrong_number_names_the_right_one(self, shape, snr_db, excess):
        problem = planted(**SHAPES[shape], snr_db=snr_db, ask=excess)
        result, n = problem.solve(), len(problem.X)
        assert (result.status, len(result.X), len(result.atom_errors)) == (
            "unresolved",
            *[n + excess] * 2,
        )
        assert f"Ask for {n} atoms" in result.reason
        assert result.verified.sum() == min(n, n + excess)

    def test_the_same_input_gives_the_same_answer_and_is_left_alone(self, shape):
        Y = planted(**SHAPES[shape], snr_db=30).Y
        Y.flags.writeable = False
        assert_array_equal(recover(Y).X, recover(Y).X)


@pytest.mark.parametrize("snr_db", [20, 40, 60])
@pytest.mark.parametrize(
    ("change", "limit"),
    [
        (None, 1.3),
        (planting.add_offset, 1.5),
        (planting.change_units, 1.5),
        (planting.digitise(12), 1.5),
    ],
)
def test_the_error_is_near_the_oracles(snr_db, change, limit):
    problems = [
        planted(seed, n=20, p=1198, theta=0.15, snr_db=snr_db, then=change) for seed in range(3)
    ]
    assert (
        np.median([error(recover(each.Y).A, each.A) / each.oracle_error() for each in problems])
        < limit
    )


@pytest.mark.parametrize("snr_db", [None, 20])
def test_the_number_of_atoms_is_found_above_the_number_of_rows(snr_db):
    Y, A, _ = simulate(20, 1500, k=3, n_atoms=50, snr_db=snr_db)
    assert compare(recover(Y).A, A).error < (0.03 if snr_db else 1e-13)


@pytest.mark.parametrize(
    "sparsity", [{"k": 1}, {"theta": 0.03}, {"k": 13}, {"theta": 0.25, "values": "binary"}]
)
def test_an_offset_leaves_the_reach_in_density(sparsity):
    Y, A, _ = simulate(20, 600, **sparsity)
    result = recover(Y + 3)
    assert result.status == "exact"
    assert compare(result.A, A).error < 1e-10


@pytest.mark.parametrize(("name", "status"), [("centred", "exact"), ("unsigned", "approximate")])
def test_the_workspaces_with_an_offset(fixtures, name, status):
    result = recover(spudref.load(fixtures / "workspaces" / f"{name}.mat"))
    assert result.status == status
    assert error(result.A, spudref.load(fixtures / "workspaces" / "truth.mat", "A")) < 1e-3


def test_a_further_atom_is_not_taken_for_outliers_unless_the_number_is_insisted_on():
    _, A, X = simulate(10, 1000, n_atoms=11, theta=0.1)
    X[0, 300:] = 0
    assert compare(recover(A @ X).A, A).error < 1e-10
    assert_array_equal(recover(A @ X, n_atoms=10).outliers, np.flatnonzero(X[0]))


def test_each_row_gets_its_own_level_of_noise():
    problem = planted(n=12, p=2000, snr_db=40, noise=planting.unequal_sensors(10))
    levels = (problem.Y - problem.A @ problem.X).std(axis=1)
    assert_allclose(recover(problem.Y).model.noise.levels, levels, rtol=0.15)


@pytest.mark.parametrize("snr_db", [120, 160])
def test_nearly_clean_tall_data_keeps_its_digits(snr_db):
    problem = planted(rows=20, n=10, p=800, theta=0.2, snr_db=snr_db)
    result = recover(problem.Y)
    assert error(result.A, problem.A) < 1.5 * problem.oracle_error()
    assert not len(result.outliers)


@pytest.mark.parametrize(("rows", "n"), [(2, 2), (8, 1)])
def test_the_smallest_dictionaries(rows, n):
    problem = planted(rows=rows, n=n, p=500, snr_db=40)
    assert error(problem.solve().A, problem.A) < 0.005


@pytest.mark.parametrize("snr_db", [None, 30])
@pytest.mark.parametrize("value", [7, 32768])
def test_a_stuck_channel_is_an_offset_without_noise(snr_db, value):
    problem = planted(n=10, p=800, snr_db=snr_db)
    result = recover(np.vstack([problem.Y, np.full(800, value)]))
    assert result.status == ("approximate" if snr_db else "exact")
    assert result.offset[-1, 0] == pytest.approx(value)
    assert result.noise_level <= 1.1 * (problem.Y - problem.A @ problem.X).std()


@pytest.mark.parametrize("values", ["binary", "positive"])
@pytest.mark.parametrize("seed", range(6))
def test_columns_of_x_with_one_sum_get_no_offset(values, seed):
    _, A, X = simulate(30, k=7, values=values, seed=seed)
    result = recover(A @ (X / X.sum(axis=0)))
    assert (result.status, result.offset.any()) == ("exact", False)
    assert compare(result.A, A).error < 1e-10


def test_more_atoms_than_rows_take_up_an_offset_that_they_can():
    Y, A, _ = simulate(12, 600, k=2, n_atoms=24, values="binary")
    result = recover(Y + 2)
    assert (result.status, result.offset.any()) == ("exact", False)
    assert compare(result.A, A + 1).error < 1e-10


def test_spikes_beside_another_basis_are_not_taken_for_clipping():
    from scipy.linalg import hadamard

    A = np.hstack([np.eye(16), hadamard(16) / 4])
    Y = A @ simulate(32, 1500, k=2)[2] + 0.01 * np.random.default_rng(0).standard_normal((16, 1500))
    result = recover(Y)
    assert result.status == "approximate"
    assert compare(result.A, A).error < 3 * result.error_estimate


def test_gaps_filled_with_zeros_are_outliers_beside_an_offset():
    Y, A, _ = simulate(10, 800, theta=0.2)
    result = recover(np.hstack([Y + 10, np.zeros((10, 60))]))
    assert (result.status, compare(result.A, A).error < 1e-10) == ("exact", True)
    assert_array_equal(result.outliers, np.arange(800, 860))


@pytest.mark.parametrize("offset", [0, 3])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_outliers_that_fill_the_rank_of_clean_tall_data(seed, offset):
    problem = planted(seed, rows=20, n=6, p=800, theta=0.2, then=planting.with_outliers(40, 5))
    result = recover(problem.Y + offset)
    assert (result.status, compare(result.A, problem.A).error < 1e-10) == ("exact", True)
    assert_array_equal(result.outliers, problem.outliers)


@pytest.mark.parametrize("seed", range(4))
def test_the_few_samples_of_a_rare_atom_are_not_called_outliers(seed):
    problem = planted(seed, n=8, p=90, theta=0.1, codes=planting.rare_atom(2, 3))
    result = problem.solve()
    assert outcome(problem, result) in ("exact", "unresolved")
    assert not len(result.outliers)


def test_rounding_beside_a_large_offset_counts_as_noise():
    Y, A, _ = simulate(10, 800, theta=0.2)
    result = recover((Y + 1000).astype(np.float32))
    assert compare(result.A, A).error < 3 * result.error_estimate < 1e-3


@pytest.mark.parametrize("shape", [(5, 200), (8, 800)])
def test_noise_alone_is_said_not_to_be_sparse(shape):
    result = recover_quietly(np.random.default_rng(0).standard_normal(shape))
    assert "no dictionary was found in which Y is sparse" in result.reason


def test_rows_that_depend_on_each_other():
    problem = planted(n=10, p=800, snr_db=30)
    referenced = np.vstack([problem.Y, -problem.Y.sum(axis=0), np.zeros(800), np.full(800, 7.0)])
    result = recover(referenced)
    assert error(result.A[:10], problem.A) < 3 * result.error_estimate
    assert np.abs(referenced - result.offset - result.A @ result.X).mean() < 2 * result.noise_level


@pytest.mark.parametrize(
    ("store", "limit"), [(lambda Y: Y.astype(np.float32), 1e-6), (lambda Y: Y.round(7), 1e-6)]
)
@pytest.mark.parametrize("k", [1, 2])
def test_more_atoms_than_rows_with_fewer_digits(store, limit, k):
    Y, A, X = simulate(12, 600, k=k, n_atoms=24)
    result = recover(store(Y), n_atoms=24)
    assert result.status == "exact"
    assert compare(result.A, A).error < 3 * result.error_estimate < 3 * limit
    assert_array_equal(result.X[compare(result.A, A).permutation] != 0, X != 0)


def test_more_atoms_than_rows_whatever_the_scales():
    _, A, X = simulate(12, 600, k=2, n_atoms=24)
    U, _, Vt = np.linalg.svd(A, full_matrices=False)
    A = U * np.logspace(0, -6, 12) @ Vt
    result = recover(A @ X * np.logspace(-6, 6, 600), n_atoms=24)
    assert result.status == "exact"
    assert_array_equal(result.X[compare(result.A, A).permutation] != 0, X != 0)


def test_noise_in_proportion_to_the_columns_lengths():
    Y, A, _ = simulate(12, 600, k=2, n_atoms=24, snr_db=30)
    result = recover(Y * np.logspace(-6, 6, 600), n_atoms=24)
    assert error(result.A, A) < 3 * result.error_estimate < 0.05


@pytest.mark.parametrize(("n", "p", "n_atoms"), [(1, 50, 3), (5, 9, 9), (5, 10, 9)])
def test_next_to_no_data(n, p, n_atoms):
    result = recover_quietly(np.random.default_rng(0).standard_normal((n, p)), n_atoms=n_atoms)
    assert (result.status, result.A.shape) == ("unresolved", (n, n_atoms))
    assert not result.verified.any()


def test_copies_of_as_many_columns_as_atoms_prove_nothing():
    Y = simulate(12, 24, k=2, n_atoms=24)[0]
    assert recover_quietly(np.hstack([Y, Y, -Y]), n_atoms=24).status == "unresolved"


def test_data_with_no_true_atoms_still_gets_a_useful_dictionary():
    steps = np.tanh(np.linspace(-8, 8, 16)[:, None] + np.random.default_rng(0).uniform(-8, 8, 2000))
    steps += np.sin(np.arange(16)[:, None] * np.random.default_rng(1).uniform(0, 3, 2000))
    Y, unseen = steps[:, :1500], steps[:, 1500:]
    result = recover_quietly(Y, n_atoms=20)

    def misfit(A):
        return np.linalg.norm(unseen - A @ spudref.encode(A, unseen, max_nonzeros=3))

    assert result.status == "unresolved"
    assert np.mean(result.X != 0) < 0.25
    assert misfit(result.A) < 0.8 * misfit(np.linalg.svd(Y, full_matrices=False)[0])


@pytest.mark.parametrize("seed", range(30))
def test_odd_small_inputs_give_finite_answers(seed):
    rng = np.random.default_rng(seed)
    n, values = int(rng.integers(1, 6)), rng.choice(list(spudref.synthetic.VALUES))
    Y = simulate(n, 60, theta=0.4, values=values, snr_db=30, seed=seed)[0]
    Y = [Y + 10, np.round(2 * Y), np.abs(Y), Y * 10.0 ** rng.integers(-4, 4, (n, 1))][seed % 4]
    result = recover_quietly(Y)
    assert np.isfinite(result.A @ result.X).all()


@pytest.mark.parametrize("n_atoms", [None, 8, 24])
def test_a_time_limit_that_has_passed(n_atoms):
    result = recover_quietly(simulate(12, 600, k=2, snr_db=30)[0], n_atoms=n_atoms, time_limit=1e-9)
    assert (result.status, len(result.X)) == ("unresolved", n_atoms or 12)
    assert "time limit" in result.reason


def test_an_absurd_number_of_atoms_is_refused():
    with pytest.raises(spudref.InputError, match="fewer atoms"):
        recover(simulate(12, 6000, k=2)[0], n_atoms=5000)


@pytest.mark.parametrize("k", [2, 4, 6])
def test_three_decibels_below_the_stored_matlab_results(shared_data, k):
    errors = [
        [error(recover_quietly(Y).A, A), *(compare(found, A).error for found in stored.values())]
        for Y, A, _, stored in dl_bcd_runs(shared_data, k)
    ]
    ours, *theirs = 20 * np.log10(np.median(errors, axis=0))
    assert ours < min(theirs) - 3


def test_mixed_speech_is_unmixed_as_heavy_tails(shared_data):
    A = np.random.default_rng(0).standard_normal((4, 4))
    result = recover(short_time_coefficients(A @ signal(shared_data, "Speech4")))
    assert "heavy-tailed" in result.reason
    assert compare(result.A, A).error < min(0.004, 3 * result.error_estimate)


def test_raw_eeg_is_unresolved(shared_data):
    assert recover_quietly(signal(shared_data, "EEG19")).status == "unresolved"
