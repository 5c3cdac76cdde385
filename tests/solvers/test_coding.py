import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spudref import encode
from spudref.solvers.coding import choosing
from spudref.solvers.coding.greedy import pursue
from spudref.synthetic import simulate


def planted(**options):
    return simulate(20, 300, **{"k": 3, "n_atoms": 50, **options})


def misfit(A, atoms, y):
    return np.sum((y - A[:, atoms] @ np.linalg.lstsq(A[:, atoms], y)[0]) ** 2)


@given(
    n=st.integers(1, 9),
    n_atoms=st.integers(1, 14),
    slots=st.integers(1, 9),
    price=st.sampled_from([1e-20, 0.05, 1.0]),
    seed=st.integers(0, 100),
)
def test_codes_are_least_squares_fits_whose_atoms_pay_their_price(n, n_atoms, slots, price, seed):
    A = simulate(n, 1, k=1, n_atoms=n_atoms, seed=seed)[1]
    samples = np.random.default_rng([seed, 1]).standard_normal((6, n))
    codes = pursue(A, samples.T, slots, price)
    np.testing.assert_allclose(A @ codes.dense(n_atoms) + codes.residuals, samples.T, atol=1e-10)
    for row, y in enumerate(samples):
        held = codes.values[:, row] != 0
        atoms = codes.atoms[held, row]
        assert codes.misfits[row] == pytest.approx(misfit(A, atoms, y), abs=1e-9)
        for atom, gain in zip(atoms, codes.gains[held, row], strict=True):
            assert gain > price
            without = misfit(A, atoms[atoms != atom], y)
            assert gain == pytest.approx(without - codes.misfits[row], abs=1e-8)


def test_a_banned_atom_is_never_used():
    Y, A, _ = planted()
    allowed = np.random.default_rng(0).random((50, 300)) < 0.1
    assert not pursue(A, Y, 10, 1e-20, allowed).dense(50)[~allowed].any()


@pytest.mark.parametrize(
    "options",
    [{}, {"values": "rademacher"}, {"values": "cauchy"}, {"k": None, "theta": 0.03}, {"k": 4}],
)
def test_exact_codes(options):
    Y, A, X = planted(**options)
    found = encode(A, Y)
    assert np.array_equal(found != 0, X != 0)
    np.testing.assert_allclose(found, X, rtol=1e-8)


def test_exact_codes_whatever_the_scales():
    _, A, X = planted()
    A = np.logspace(-6, 6, 20)[:, None] * A * np.logspace(-50, 50, 50)
    X = X / np.logspace(-50, 50, 50)[:, None] * np.logspace(-150, 150, 300)
    np.testing.assert_allclose(encode(A, A @ X), X, rtol=1e-8)


@pytest.mark.parametrize("n_atoms", [12, 50])
def test_exact_codes_in_a_dictionary_that_spans_few_of_its_rows(n_atoms):
    _, A, X = planted(n_atoms=n_atoms)
    A = np.random.default_rng(1).standard_normal((60, 20)) @ A
    np.testing.assert_allclose(encode(A, A @ X), X, rtol=1e-8)


def test_single_precision_leaves_exact_zeros():
    Y, A, X = planted()
    assert np.array_equal(encode(A, Y.astype(np.float32).astype(float)) != 0, X != 0)


def test_a_column_with_no_sparse_code_is_still_reproduced():
    A, Y = planted()[1], np.random.default_rng(1).standard_normal((20, 30))
    X = encode(A, Y)
    np.testing.assert_allclose(A @ X, Y, atol=1e-10)
    assert (np.count_nonzero(X, axis=0) <= 20).all()


def test_noisy_codes_are_sparse_and_remove_most_noise():
    Y, A, X = planted(snr_db=25)
    noise = Y - A @ X
    found = encode(A, Y, noise_level=noise.std())
    assert np.count_nonzero(found[X == 0]) < 0.1 * np.count_nonzero(X)
    assert np.linalg.norm(A @ (found - X)) < 0.6 * np.linalg.norm(noise)


@pytest.mark.parametrize("noise_level", [0, 1e-3])
def test_cap_on_nonzeros(noise_level):
    Y, A, _ = planted(k=6)
    errors = []
    for cap in (1, 2, 4):
        X = encode(A, Y, noise_level=noise_level, max_nonzeros=cap)
        assert (np.count_nonzero(X, axis=0) == cap).all()
        np.testing.assert_allclose((A.T @ (Y - A @ X))[X != 0], 0, atol=1e-10)
        errors.append(np.linalg.norm(Y - A @ X))
    assert errors == sorted(errors, reverse=True)


def test_a_cap_that_the_true_codes_meet_changes_nothing():
    Y, A, X = planted()
    np.testing.assert_allclose(encode(A, Y, max_nonzeros=3), X, rtol=1e-8)


@pytest.mark.parametrize("noise_level", [0, 0.02])
def test_each_column_is_coded_on_its_own(noise_level):
    Y, A, _ = planted(k=6, values="rademacher")
    together = encode(A, Y, noise_level=noise_level)[:, ::7]
    np.testing.assert_allclose(encode(A, Y[:, ::7], noise_level=noise_level), together, atol=1e-9)


@pytest.mark.parametrize("noise_level", [0, 0.1])
def test_zero_and_absent_columns_and_atoms(noise_level):
    Y, A, _ = planted()
    A[:, 0], A[:, 1], Y[:, 0] = 0, A[:, 2], 0
    X = encode(A, Y, noise_level=noise_level)
    assert not X[0].any()
    assert not X[:, 0].any()
    assert not encode(0 * A, Y, noise_level=noise_level).any()


@pytest.mark.parametrize("values", ["gaussian", "rademacher"])
@pytest.mark.parametrize(("k", "cap"), [(4, None), (4, 4), (9, None)])
def test_exact_codes_among_many_atoms(values, k, cap):
    Y, A, X = simulate(48, 300, k=k, n_atoms=120, values=values)
    found = encode(A, Y, cap)
    assert np.array_equal(found != 0, X != 0)
    np.testing.assert_allclose(found, X, rtol=1e-8)


@pytest.mark.parametrize("snr_db", [15, 30, 120])
def test_the_quick_pursuit_is_as_right_as_the_careful_one(snr_db, monkeypatch):
    Y, A, X = simulate(48, 1000, k=4, n_atoms=120, snr_db=snr_db)
    level = float(np.std(Y - A @ X))
    quick = encode(A, Y, noise_level=level)
    monkeypatch.setattr(choosing, "LEAST_ROWS", 1000)
    careful = encode(A, Y, noise_level=level)
    assert np.linalg.norm(quick - X) < 1.02 * np.linalg.norm(careful - X)
