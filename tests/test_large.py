"""Long recordings, and those that do not fit in memory."""

import json
import signal
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

import spudref
from spudref import InputError, LazyMatrix, Result, compare, memory, recover, simulate
from spudref.cli import main
from spudref.io import Draft
from spudref.solvers.budget import Budget
from spudref.solvers.data.columns import Columns
from tests.dask_cluster import running_cluster
from tests.problems import recover_quietly

P = 60_000


@pytest.fixture
def little_memory(monkeypatch):
    """Enough for the first sample of 16 rows, and not for 16 by `P`."""
    monkeypatch.setattr(memory, "limit", lambda: 20e6)


def long_problem(snr_db=None, **options):
    return simulate(16, P, **{"theta": 0.12, "snr_db": snr_db, **options})


def unseen(Y, count):
    """Return columns that the first sample leaves out."""
    columns = Columns(Y, None)
    return np.setdiff1d(np.arange(Y.shape[1]), columns.sample(columns.first).chosen)[:count]


def stored(Y, kind, folder):
    if kind in ("v7.3", "hdf5"):
        spudref.save(folder / "Y.mat", {"Y": Y}, kind)
        return spudref.load(folder / "Y.mat", lazy=True)
    if kind == "h5py":
        return h5py.File(folder / "Y.h5", "w").create_dataset("Y", data=Y, chunks=(4, 7001))
    if kind == "zarr":
        return pytest.importorskip("zarr").array(Y, chunks=(16, 9000), store=str(folder / "Y"))
    if kind == "dask":
        return pytest.importorskip("dask.array").from_array(Y, chunks=(8, 9000))
    np.save(folder / "Y.npy", np.asfortranarray(Y) if kind == "npy by columns" else Y)
    if kind == "memmap":
        return np.load(folder / "Y.npy", mmap_mode="r")
    return spudref.load(folder / "Y.npy", lazy=True)


KINDS = ["v7.3", "hdf5", "npy", "npy by columns", "memmap", "h5py", "zarr", "dask"]


@pytest.mark.parametrize("kind", KINDS)
def test_y_is_taken_where_it_lies_and_x_is_computed_on_request(kind, tmp_path, little_memory):
    Y, A, X = long_problem()
    result = recover(lying := stored(Y, kind, tmp_path))
    assert result.status == "exact"
    assert compare(result.A, A).error < 1e-10
    assert isinstance(result.X, LazyMatrix)
    assert result.regime.theta == pytest.approx(np.mean(X != 0))
    np.testing.assert_allclose(result.A @ result.X[:, -500:], Y[:, -500:], atol=1e-9)
    for codes in (result.encode(lying), spudref.encode(result.A, lying)):
        np.testing.assert_allclose(codes[3], result.X[3], atol=1e-9)


@pytest.mark.parametrize("format", ["v7", "v7.3", "hdf5"])
def test_a_lazy_x_is_saved_in_blocks_and_loads(format, tmp_path, little_memory):
    result = recover(stored(long_problem()[0], "npy", tmp_path))
    result.save(tmp_path / "out.mat", format)
    loaded = Result.load(tmp_path / "out.mat")
    assert isinstance(loaded.X, LazyMatrix)
    assert loaded.regime.theta == result.regime.theta
    np.testing.assert_allclose(spudref.load(tmp_path / "out.mat", "X"), result.X[:, :], atol=1e-12)


def test_a_long_noisy_y_is_as_accurate_as_all_its_columns_allow():
    Y, A, X = long_problem(30)
    result = recover(Y + 5)
    error = compare(result.A, A).error
    assert result.status == "approximate"
    assert error < 1.5 * compare(np.linalg.solve(X @ X.T, X @ Y.T).T, A).error
    assert result.error_estimate / 3 < error < 3 * result.error_estimate
    np.testing.assert_allclose(result.offset, 5, atol=1e-3)
    np.testing.assert_allclose(result.encode(Y + 5), result.X, atol=1e-4)


def test_the_number_of_threads_changes_nothing():
    Y = long_problem(30)[0]
    with threadpool_limits(1):
        alone = recover(Y)
    np.testing.assert_allclose(recover(Y).A, alone.A, atol=1e-5)


@pytest.mark.parametrize(("rows", "snr_db", "size"), [(16, None, 1), (24, None, 1e-5), (24, 40, 1)])
def test_an_atom_that_the_sample_misses_is_found(rows, snr_db, size):
    _, A, X = simulate(rows, P, theta=0.12, n_atoms=17)
    rare, rng = unseen(A @ X, 60), np.random.default_rng(0)
    X[0] = 0
    X[0, rare] = size * rng.standard_normal(len(rare))
    Y = A @ X
    result = recover(Y + (0.003 * rng.standard_normal(Y.shape) if snr_db else 0))
    assert result.status == ("approximate" if snr_db else "exact")
    assert compare(result.A, A).error < (0.01 if snr_db else 1e-6)


@pytest.mark.parametrize("snr_db", [None, 40])
def test_outliers_that_the_sample_misses_are_listed(snr_db):
    Y = long_problem(snr_db)[0]
    odd = unseen(Y, P)[::3000]
    Y[:, odd] = 3 * np.random.default_rng(0).standard_normal((16, len(odd)))
    result = recover(Y)
    assert result.status != "unresolved"
    np.testing.assert_array_equal(result.outliers, odd)


def test_a_recording_that_is_nearly_all_zeros(tmp_path, little_memory):
    Y, A, _ = long_problem()
    Y[:, np.setdiff1d(np.arange(P), unseen(Y, 600))] = 0
    result = recover(stored(Y, "npy", tmp_path))
    assert result.status == "exact"
    assert compare(result.A, A).error < 1e-10
    with pytest.raises(InputError, match="all zero"):
        recover(stored(0 * Y, "npy", tmp_path))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_any_scale(scale):
    Y = long_problem()[0]
    result = recover(Y * scale)
    assert result.status == "exact"
    np.testing.assert_allclose(result.A @ (result.X / scale), Y, atol=1e-9)


@pytest.mark.parametrize("name", ["out.mat", "out.h5"])
def test_the_commands_write_x_in_blocks(name, tmp_path, capsys, little_memory):
    Y, source, out = long_problem()[0], str(tmp_path / "Y.mat"), str(tmp_path / name)
    spudref.save(source, {"Y": Y.T}, "v7.3")
    assert main(["recover", source, "--transpose", "-o", out, "--plot", f"{out}.png"]) == 0
    result = Result.load(out)
    np.testing.assert_allclose(result.A @ result.X[:, ::7], Y[:, ::7], atol=1e-9)
    capsys.readouterr()
    codes = str(tmp_path / f"codes_{name}")
    assert main(["encode", out, source, "--transpose", "-o", codes, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["nonzeros_per_column"] == result.regime.k
    np.testing.assert_allclose(spudref.load(codes, "X"), result.X[:, :], atol=1e-12)


def test_a_late_nan_is_named_and_the_old_output_stays(tmp_path, capsys, little_memory):
    Y, out = long_problem()[0], tmp_path / "out.mat"
    column = unseen(Y, P)[-1]
    Y[4, column] = np.nan
    np.save(tmp_path / "Y.npy", Y)
    out.write_bytes(b"old")
    assert main(["recover", str(tmp_path / "Y.npy"), "-o", str(out), "--force"]) == 2
    assert f"row 5, column {column + 1} " in capsys.readouterr().err
    assert out.read_bytes() == b"old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["Y.npy", "out.mat"]


def test_a_file_that_is_cut_short_later_is_named(tmp_path):
    Y = stored(np.ones((4, 100)), "npy", tmp_path)
    (tmp_path / "Y.npy").write_bytes(b"")
    with pytest.raises(InputError, match="truncated"):
        Y[:, :5]


@pytest.mark.parametrize("where", ["fdt", "v7.3"])
def test_subscripts_of_epochs_stay_lazy(where, tmp_path):
    epochs = np.arange(3 * 5 * 4, dtype="f4").reshape(3, 5, 4)
    (tmp_path / "a.fdt").write_bytes(epochs.tobytes("F"))
    fields = {"nbchan": 3, "pnts": 5, "trials": 4, "data": "a.fdt" if where == "fdt" else epochs}
    spudref.save(tmp_path / "a.set", {"EEG": fields}, "v7.3")
    for name in ("EEG.data(:,:)", "EEG.data([3 1],4:2:end)", "EEG.data(2:end,7:18)"):
        lazy = spudref.load(tmp_path / "a.set", name, lazy=True)
        assert isinstance(lazy, LazyMatrix)
        np.testing.assert_array_equal(
            lazy[:, :], spudref.load(tmp_path / "a.set", name), strict=True
        )


@given(
    rows=st.slices(5) | st.integers(-5, 4),
    columns=st.slices(9) | st.integers(-9, 8) | st.lists(st.integers(-9, 8), max_size=6),
)
def test_subscripts_are_numpy_s(rows, columns):
    values = np.arange(45.0).reshape(5, 9)
    np.testing.assert_array_equal(
        LazyMatrix.of(values)[rows, columns], values[rows, columns], strict=True
    )
    np.testing.assert_array_equal(LazyMatrix.of(values).T[columns, rows], values.T[columns, rows])


def test_memory_does_not_grow_with_the_file(tmp_path, little_memory):
    peaks = []
    for copies in (3, 12):
        Y = stored(np.tile(long_problem()[0], copies), "npy", tmp_path)
        with threadpool_limits(1):
            tracemalloc.start()
            recover(Y).save(tmp_path / "out.h5")
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0] < 8 * 16 * 12 * P / 2


def test_a_dask_array_s_blocks_are_coded_by_its_scheduler(tmp_path):
    distributed, array = (pytest.importorskip(name) for name in ("distributed", "dask.array"))
    Y = long_problem(30)[0]
    np.save(tmp_path / "Y.npy", Y)
    with (
        running_cluster(tmp_path) as cluster,
        distributed.Client(cluster.address) as client,
        distributed.get_task_stream(client) as tasks,
    ):
        result = recover(array.from_array(Y, chunks=(16, P // 6)))
    assert sum(str(task["key"]).startswith("run") for task in tasks.data) >= 6
    assert result.status == "approximate"
    np.testing.assert_allclose(result.X, recover(Y).X, atol=1e-4)


@pytest.mark.parametrize(
    ("draw", "options"),
    [
        (lambda: simulate(12, theta=0.6), {}),
        (lambda: simulate(12, 800, k=2, snr_db=30), {}),
        (lambda: simulate(30, 400, k=2, n_atoms=6, snr_db=30), {}),
        (lambda: simulate(200, 100, k=1, n_atoms=3, snr_db=30), {"n_atoms": 3}),
        (lambda: simulate(10, 600, k=2, n_atoms=16), {}),
        (lambda: simulate(10, 600, k=2, n_atoms=16, snr_db=30), {"n_atoms": 16}),
        (lambda: simulate(4, 2000, theta=1, values="cauchy"), {}),
    ],
)
def test_time_may_run_out_at_any_moment(draw, options, monkeypatch):
    """The clock here counts its own readings, so that each run is cut at a known place."""
    (Y, A, _), readings = draw(), [0]

    def elapsed(_):
        readings[0] += 1
        return readings[0]

    monkeypatch.setattr(Budget, "elapsed", property(elapsed))
    recover_quietly(Y, time_limit=1e9, **options)
    for limit in np.unique(np.geomspace(1, readings[0], 12).astype(int)).tolist():
        readings[0] = 0
        result = recover_quietly(Y, time_limit=limit, **options)
        assert np.isfinite(result.X).all()
        assert result.A.shape[1] == len(result.X) == options.get("n_atoms", len(result.X))
        if result.status == "unresolved":
            assert "time limit" in result.reason or limit >= readings[0]
        else:
            assert compare(result.A, A).error < max(3 * result.error_estimate, 1e-9)


def test_a_brief_atom_that_no_one_column_shows_is_found():
    _, A, X = simulate(12, 100_000, theta=0.12, seed=3)
    brief, rng = unseen(A @ X, 100), np.random.default_rng(0)
    X[0] = 0
    X[0, brief] = rng.choice([-1, 1], 100) * rng.uniform(0.7, 1.3, 100)
    result = recover_quietly(A @ X + 3 + 0.1 * rng.standard_normal(X.shape))
    assert result.status == "unresolved" or result.A.shape == A.shape


@pytest.mark.parametrize("level", [0, 0.01])
def test_a_recording_that_is_quiet_but_for_one_stretch(level):
    S, A, _ = simulate(12, 1500, theta=0.12)
    Y = 3 + level * np.random.default_rng(0).standard_normal((12, 150_000))
    Y[:, 100_000:101_500] += S
    result = recover(Y)
    assert result.status == ("approximate" if level else "exact")
    assert compare(result.A, A).error < level + 1e-10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"store": "X.h5"}, "must be a function"),
        ({"store": lambda shape: np.zeros(shape, int)}, "array of floats"),
        ({"store": lambda shape: np.zeros(shape[::-1])}, "array of floats"),
        ({"method": "sc"}, "needs all of Y in memory"),
    ],
)
def test_options_that_cannot_serve_are_refused(options, message, tmp_path, little_memory):
    with pytest.raises(InputError, match=message):
        recover(stored(long_problem()[0], "npy", tmp_path), **options)


def test_a_lazy_matrix_refuses_to_be_compared():
    with pytest.raises(TypeError, match="take a part"):
        _ = LazyMatrix.of(np.eye(3)) != 0


def test_compare_leaves_a_large_x_in_its_file(tmp_path, little_memory, monkeypatch):
    result = recover(stored(long_problem()[0], "npy", tmp_path))
    paths = [str(tmp_path / name) for name in ("old.mat", "new.mat")]
    for path in paths:
        result.save(path)
    monkeypatch.setattr(memory, "limit", lambda: 5e6)
    assert main(["compare", *paths]) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="there SIGTERM cannot be caught")
def test_sigterm_leaves_no_draft(tmp_path, little_memory, monkeypatch):
    np.save(tmp_path / "Y.npy", long_problem()[0])
    monkeypatch.setattr(Draft, "finish", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert main(["recover", str(tmp_path / "Y.npy"), "-o", str(tmp_path / "out.mat")]) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["Y.npy"]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
