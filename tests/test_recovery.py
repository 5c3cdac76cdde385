import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import spudref
from spudref import InputError, UnresolvedWarning, compare, recover, simulate
from tests import problems


def assert_recovers(Y, A, error=1e-10, **options):
    before = Y.copy()
    result = recover(Y, **options)
    assert result.status == "exact"
    assert compare(result.A, A).error < error
    assert not (before != Y).sum()
    return result


def assert_same_pattern(result, A, X):
    order = compare(result.A, A).permutation
    np.testing.assert_array_equal(result.X[order] != 0, X != 0)


@pytest.mark.parametrize("n", range(10, 61, 10))
def test_the_slides_grid_is_exact_up_to_half_density(n):
    for k in range(1, min(10, n // 2) + 1):
        Y, A, X = simulate(n, k=k, seed=100 * n + k)
        result = assert_recovers(Y, A)
        assert_same_pattern(result, A, X)
        np.testing.assert_allclose(result.A @ result.X, Y, atol=1e-9)


def test_rows_that_were_swapped_leave_no_stray_nonzeros():
    for Y, A, X in (simulate(60, k=3, seed=3003), problems.uneven_rows(60, seed=0)):
        assert_same_pattern(assert_recovers(Y, A, 1e-11), A, X)


@given(st.integers(8, 40), st.floats(0.15, 0.35), st.integers(0, 10**6))
def test_bernoulli_gaussian_data_is_exact(n, theta, seed):
    Y, A, X = simulate(n, 25 * n, theta=theta, seed=seed)
    assert_same_pattern(assert_recovers(Y, A), A, X)


def test_the_authors_problems_are_exact_even_where_their_code_fails(fixtures):
    paths = [*(fixtures / "authors-code").glob("sc_*"), *(fixtures / "authors-code").glob("proj_*")]
    assert len(paths) == 9
    for path in paths:
        assert_recovers(spudref.load(path), spudref.load(path, "A_true"))


@pytest.mark.parametrize("name", ["VSparse_rand_10", "ACvsparse10"])
def test_mixtures_of_real_sparse_sources_are_exact(shared_data, name):
    X = spudref.load(shared_data / "signals" / f"icalab_{name}.mat")
    for A in np.random.default_rng(0).standard_normal((10, 10, 10)):
        assert_same_pattern(assert_recovers(A @ X, A), A, X)


def test_a_real_dense_row_is_unresolved_and_the_sparse_rows_are_marked(shared_data):
    X = spudref.load(shared_data / "signals" / "icalab_X_10rand_sparse.mat")
    with pytest.warns(UnresolvedWarning, match="of 10 rows"):
        result = recover(np.random.default_rng(0).standard_normal((10, 10)) @ X)
    assert result.status == "unresolved"
    assert result.verified.sum() >= 6  # the rows that are at most 60% full
    for row in result.X[result.verified]:
        assert any(np.array_equal(row != 0, planted != 0) for planted in X)


class TestRealMatrices:
    @pytest.fixture
    def problem(self):
        return simulate(15, k=3, seed=1)

    def test_zero_columns(self, problem):
        Y, A, _ = problem
        result = assert_recovers(np.hstack([np.zeros((15, 1000)), Y]), A)
        assert not result.X[:, :1000].any()

    @pytest.mark.parametrize(
        ("n", "sparsity"),
        [
            (1, {"k": 1}),
            (1, {"theta": 0.5}),
            (2, {"k": 1}),
            (2, {"theta": 0.3, "p": 100}),
            (2, {"theta": 0.3, "p": 400, "values": "rademacher"}),
            (3, {"k": 2}),
            (100, {"k": 1}),
            (100, {"k": 2}),
        ],
    )
    def test_tiny_and_very_sparse(self, n, sparsity):
        for seed in range(3):
            assert_recovers(*simulate(n, seed=seed, **sparsity)[:2])

    @pytest.mark.parametrize("scale", [1e-308, 1e-30, 1e30, 1e300])
    def test_any_overall_scale(self, problem, scale):
        Y, A, X = problem
        result = assert_recovers(Y * scale, A)
        assert_same_pattern(result, A, X)
        np.testing.assert_allclose(result.A @ result.X / scale, Y, atol=1e-9)

    @pytest.mark.parametrize("columns", [1, 1e12])
    @pytest.mark.parametrize("rows", [1, 1e12])
    def test_scales_that_differ(self, problem, rows, columns):
        Y, A, X = problem
        row_scales = np.geomspace(1, rows, 15)[:, None]
        result = recover(Y * row_scales * np.geomspace(1, columns, Y.shape[1]))
        assert result.status == "exact"
        assert compare(result.A / row_scales, A).error < 1e-10
        assert np.count_nonzero(result.X) == np.count_nonzero(X)

    @pytest.mark.parametrize("n", [5, 15, 60])
    def test_condition_number_of_a_million(self, n):
        X = simulate(n, theta=0.25, seed=2)[2]
        A = problems.with_condition(n, 1e6, np.random.default_rng(2))
        assert_same_pattern(assert_recovers(A @ X, A), A, X)

    @pytest.mark.parametrize(
        ("store", "error"),
        [
            (lambda Y: Y.astype(np.float32), 1e-5),
            (lambda Y: Y.astype(np.float32).astype(float), 1e-5),
            (lambda Y: np.char.mod("%.7e", Y).astype(float), 1e-6),
            (lambda Y: np.char.mod("%.12g", Y).astype(float), 1e-9),
            (lambda Y: np.round(Y, 7), 1e-5),
            (lambda Y: np.asfortranarray(Y).astype(">f8"), 1e-10),
            (lambda Y: Y.astype(np.longdouble), 1e-10),
        ],
    )
    def test_stored_with_other_precisions(self, problem, store, error):
        Y, A, X = problem
        assert_same_pattern(assert_recovers(store(Y), A, error), A, X)

    @pytest.mark.parametrize("kind", [np.int16, np.int64, np.float32, scipy.sparse.csc_array])
    def test_whole_numbers(self, kind):
        rng = np.random.default_rng(3)
        A = rng.integers(-9, 10, (12, 12))
        X = rng.integers(-20, 21, (12, 300)) * (rng.random((12, 300)) < 0.2)
        assert_same_pattern(assert_recovers(kind(A @ X), A), A, X)

    def test_a_sparse_y_gives_the_identity_in_order(self, problem):
        result = recover(scipy.sparse.csr_matrix(problem[2]))
        np.testing.assert_allclose(result.A, np.eye(15), atol=1e-10)

    @pytest.mark.parametrize(("dtype", "error"), [(float, 1e-10), (np.float32, 1e-5)])
    def test_more_rows_than_rank(self, dtype, error):
        Y, A, _ = simulate(40, 300, k=3, n_atoms=12, seed=4)
        Y[7] = A[7] = 0
        result = assert_recovers(Y.astype(dtype), A, error)
        assert result.rank == 12
        assert "tall" in result.summary()

    def test_tall_with_few_columns_needs_the_number_of_atoms(self):
        Y, A, _ = simulate(200, 100, k=2, n_atoms=8, seed=4)
        with pytest.raises(InputError, match="transpose"):
            recover(Y)
        assert_recovers(Y, A, n_atoms=8)

    def test_outliers_are_listed(self):
        for n, theta in ((20, 0.1), (20, 0.2), (64, 0.2)):
            Y, A, columns = problems.with_outliers(n, theta=theta, seed=n)
            np.testing.assert_array_equal(assert_recovers(Y, A).outliers, columns)

    @pytest.mark.parametrize("wild", [1e4, 1e6, 9.97e36])
    @pytest.mark.parametrize("condition", [10, 1e6])
    def test_one_wild_entry_is_one_outlier(self, wild, condition):
        X = simulate(12, 800, theta=0.2)[2]
        A = problems.with_condition(12, condition, np.random.default_rng(0))
        Y = A @ X
        Y[3, 5] = wild
        result = assert_recovers(Y, A)
        assert result.outliers.tolist() == [5]
        assert np.count_nonzero(result.X[:, 6:]) == np.count_nonzero(X[:, 6:])

    def test_dense_columns_that_the_model_expects_are_not_outliers(self):
        for Y, A, _ in (simulate(5, 2000, theta=0.4, seed=5), simulate(12, 4000, theta=0.85)):
            assert not len(assert_recovers(Y, A).outliers)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: simulate(10, k=6, seed=2),
        lambda: simulate(20, k=14),
        lambda: simulate(40, theta=0.65),
        lambda: simulate(20, 1198, theta=0.8),
        lambda: simulate(30, 120, k=3),
        lambda: simulate(30, theta=0.25, values="rademacher"),
        lambda: simulate(60, theta=0.25, values="rademacher", seed=100),
        lambda: simulate(30, theta=0.25, values="binary"),
        lambda: simulate(30, k=7, values="binary"),
        lambda: simulate(30, theta=0.25, values="counts"),
        lambda: simulate(30, theta=0.25, values="cauchy"),
        lambda: problems.uneven_rows(20, 2000, seed=0),
        lambda: problems.bursts(40, seed=0),
        lambda: simulate(12, 200_000, theta=0.2),
    ],
)
def test_hard_data_is_within_reach(draw):
    assert_recovers(*draw()[:2])


def test_the_answer_alone_fixes_the_arrays():
    Y = simulate(12, k=2, seed=6)[0]
    first = recover(Y)
    np.testing.assert_array_equal(recover(Y).A, first.A)
    np.testing.assert_allclose(np.linalg.norm(first.A, axis=0), 1)
    assert np.all(first.A.max(axis=0) > -first.A.min(axis=0))
    assert not np.signbit(first.X[first.X == 0]).any()
    for other in (recover(Y, seed=9), recover(Y, "sc"), recover(Y, "proj")):
        np.testing.assert_allclose(other.A, first.A, atol=1e-10)
        np.testing.assert_allclose(other.X, first.X, atol=1e-9)


@pytest.mark.parametrize("shape", [(2, 2), (6, 6), (6, 9), (2, 500), (12, 300)])
def test_data_with_no_structure_is_unresolved(shape):
    Y = np.random.default_rng(0).standard_normal(shape)
    with pytest.warns(UnresolvedWarning):
        result = recover(Y)
    assert result.status == "unresolved"
    assert not result.verified.any()


def test_more_atoms_than_a_rank_of_one_can_hold():
    result = problems.recover_quietly(np.ones((2, 50)), n_atoms=3)
    assert "unresolved" in result.summary()


@pytest.mark.parametrize("method", ["auto", "sc", "dc", "proj"])
def test_a_time_limit_ends_the_search(method):
    with pytest.warns(UnresolvedWarning, match="time limit"):
        result = recover(simulate(40, theta=0.6)[0], method, time_limit=1e-9)
    assert result.A.shape == (40, 40)


def test_a_long_run_shows_progress_on_standard_error(capsys, monkeypatch):
    monkeypatch.setattr("spudref.solvers.budget.QUIET_SECONDS", 0)
    Y = simulate(20, k=3)[0]
    recover(Y)
    assert capsys.readouterr() == ("", "")
    recover(Y, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "searching" in err


def with_entry(value):
    Y = np.ones((3, 9))
    Y[1, 4] = value
    return Y


@pytest.mark.parametrize(
    ("Y", "options", "message"),
    [
        (with_entry(np.nan), {}, r"nan at row 2, column 5 \(counting from 1\)"),
        (with_entry(-np.inf), {}, "-inf at row 2, column 5"),
        (np.ones((3, 9)) * 1j, {}, "complex"),
        (np.zeros((0, 5)), {}, "empty"),
        (np.zeros((3, 9)), {}, "all zero"),
        (np.ones(9), {}, "two dimensions"),
        (np.ones((2, 3, 9)), {}, "two dimensions"),
        (np.ones((9, 3)), {}, "transpose"),
        ([[1, 2], [3]], {}, "different lengths"),
        ("data.mat", {}, "spudref.load"),
        (np.ma.masked_equal(with_entry(2), 2), {}, "masked"),
        (scipy.sparse.csr_array((10**3, 10**8)), {}, "limit"),
        (with_entry(2), {"method": "ksvd"}, "auto, sc, dc, proj"),
        (with_entry(2), {"seed": -1}, "seed"),
        (with_entry(2), {"n_atoms": 2.5}, "whole number"),
        (with_entry(2), {"n_atoms": 10}, "fewer atoms"),
        (with_entry(2), {"time_limit": 0}, "time_limit"),
        (with_entry(2), {"method": "sc", "n_atoms": 5}, 'use method "auto"'),
        (with_entry(2), {"pairs": "all"}, 'belongs to method "dc"'),
        (with_entry(2), {"method": "dc", "pairs": [[1, 9]]}, "subtract 1"),
    ],
)
def test_bad_input_names_the_cause(Y, options, message):
    with pytest.raises(InputError, match=message):
        recover(Y, **options)
