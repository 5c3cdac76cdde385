"""The same solver code on PyTorch arrays. Without a GPU they run on the CPU."""

import numpy as np
import pytest

from spudref import InputError, compare, encode, load, recover, save, simulate, solve_l1
from spudref.cli import main
from tests import problems

torch = pytest.importorskip("torch")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(autouse=True)
def no_implicit_copies(monkeypatch):
    """Fail as a GPU would, where NumPy is handed a tensor without an explicit copy to the host."""

    def refuse(*_, **__):
        raise TypeError("NumPy was given a tensor")

    monkeypatch.setattr(torch.Tensor, "__array__", refuse)
    for name in ("add", "sub", "mul", "truediv", "and", "or", "matmul", "lt", "gt"):
        original = getattr(torch.Tensor, f"__{name}__")

        def checked(left, right, original=original):
            assert not isinstance(right, np.ndarray), "a tensor met a NumPy array"
            return original(left, right)

        monkeypatch.setattr(torch.Tensor, f"__{name}__", checked)
    # An array made without naming its device lands here, and fails when it meets the data.
    with torch.device("meta"):
        yield


@pytest.mark.parametrize(
    ("draw", "options"),
    [
        (lambda: simulate(70, theta=0.2), {}),
        (lambda: simulate(1, k=1), {}),
        (lambda: simulate(2, 100, theta=0.3), {}),
        (lambda: simulate(12, k=1), {}),
        (lambda: simulate(10, k=6, seed=2), {}),
        (lambda: simulate(10, 5000, theta=0.1), {}),
        (lambda: simulate(20, theta=0.25, values="binary"), {}),
        (lambda: simulate(30, 200, k=2, n_atoms=10), {}),
        (lambda: problems.uneven_rows(20, 2000, seed=0), {}),
        (lambda: problems.with_outliers(20, theta=0.1, seed=0), {}),
        (lambda: simulate(10, k=2), {"method": "sc"}),
        (lambda: simulate(10, 600, k=2, n_atoms=14), {"n_atoms": 14}),
    ],
)
def test_a_tensor_comes_back_in_kind(draw, options):
    Y, A, _ = draw()
    tensor = torch.tensor(Y, device=DEVICE, requires_grad=True)
    result = recover(tensor, **options)
    assert result.status == "exact"
    for array in (result.A, result.X, result.encode(tensor[:, :3])):
        assert isinstance(array, torch.Tensor)
        assert array.device == tensor.device
    assert compare(result.A, A).error < 1e-10
    np.testing.assert_allclose(result.A.cpu().numpy(), recover(Y, **options).A, atol=1e-9)
    assert "exact" in result.summary()


def test_single_precision_and_noise():
    Y, A, _ = simulate(12, 800, k=2)
    result = recover(torch.tensor(Y, device=DEVICE, dtype=torch.float32))
    assert result.status == "exact"
    assert compare(result.A, A).error < 1e-5
    noisy = recover(torch.tensor(simulate(12, 800, k=2, snr_db=40)[0], device=DEVICE))
    assert noisy.status == "approximate"
    assert isinstance(noisy.X, torch.Tensor)


@pytest.mark.parametrize("precision", ["high", "medium"])
def test_reduced_precision_changes_nothing_and_is_put_back(precision):
    Y = torch.tensor(simulate(70, theta=0.2)[0], device=DEVICE)
    noisy = torch.tensor(simulate(12, 800, k=2, snr_db=40)[0], device=DEVICE)
    plain = recover(Y), recover(noisy)
    torch.set_float32_matmul_precision(precision)
    try:
        with torch.autocast(DEVICE, dtype=torch.bfloat16):
            results = recover(Y), recover(noisy)
            codes = plain[1].encode(noisy)
            assert torch.is_autocast_enabled(DEVICE)
        assert torch.get_float32_matmul_precision() == precision
        assert torch.backends.cuda.matmul.allow_tf32
    finally:
        torch.set_float32_matmul_precision("highest")
    assert [result.status for result in results] == ["exact", "approximate"]
    for ours, theirs in zip((*(r.X for r in results), codes), (*plain, plain[1]), strict=True):
        assert torch.equal(ours, theirs.X)


@pytest.mark.parametrize("shape", [(8, 14), (20, 20), (30, 10), (40, 90)])
@pytest.mark.parametrize(("snr_db", "cap"), [(None, None), (30, None), (30, 3)])
def test_codes_are_those_of_the_host(shape, snr_db, cap):
    Y, A, X = simulate(shape[0], 200, k=3, n_atoms=shape[1], snr_db=snr_db)
    level = None if cap else float(np.std(Y - A @ X)) * bool(snr_db)
    codes = encode(A, torch.tensor(Y, device=DEVICE), cap, level)
    np.testing.assert_allclose(codes.cpu().numpy(), encode(A, Y, cap, level), atol=1e-4)


@pytest.mark.parametrize("snr_db", [None, 30])
def test_a_long_tensor_is_sampled_and_coded_in_place(snr_db):
    Y, A, _ = simulate(16, 50_000, theta=0.15, snr_db=snr_db)
    result, plain = recover(torch.tensor(Y, device=DEVICE)), recover(Y)
    assert result.status == plain.status != "unresolved"
    assert result.X.device.type == DEVICE
    assert compare(result.A, A).error < 1.05 * compare(plain.A, A).error + 1e-11


def test_a_bad_tensor_is_named():
    with pytest.raises(InputError, match="row 1, column 1"):
        recover(torch.full((2, 9), torch.nan, device=DEVICE))


def test_the_command_takes_a_device(tmp_path, capsys):
    problem, out = str(tmp_path / "problem.mat"), str(tmp_path / "out.mat")
    save(problem, {"Y": simulate(10, k=2)[0].T})
    assert main(["recover", problem, "--transpose", "--device", DEVICE, "-o", out]) == 0
    assert main(["recover", problem, "--device", "abacus"]) == 2
    assert "Leave out --device" in capsys.readouterr().err


@pytest.mark.parametrize("format", ["v7", "v7.3", "hdf5"])
def test_tensors_are_saved_at_any_depth(tmp_path, format):
    A = torch.nn.Parameter(torch.eye(3, dtype=torch.float32, device=DEVICE))
    save(tmp_path / "a.mat", {"A": A, "runs": [{"loss": A.sum(), "S": A.to_sparse()}]}, format)
    for name in ("A", "runs{1}.S"):
        np.testing.assert_array_equal(
            load(tmp_path / "a.mat", name), np.eye(3, dtype="f"), strict=True
        )
    assert load(tmp_path / "a.mat", "runs{1}.loss") == 3


@pytest.mark.parametrize("columns", [0, slice(2)])
def test_solve_l1_takes_tensors(columns):
    Y = simulate(6, k=2)[0]
    tensor = torch.tensor(Y, device=DEVICE, requires_grad=True)
    W = solve_l1(tensor, tensor[:, columns])
    assert W.device == tensor.device
    np.testing.assert_allclose(W.cpu().numpy(), solve_l1(Y, Y[:, columns]), atol=1e-9)


def test_pairs_may_be_a_tensor():
    Y, pairs = simulate(6, 200, k=1)[0], np.arange(200).reshape(-1, 2)
    result = recover(Y, "dc", pairs=torch.tensor(pairs, device=DEVICE))
    np.testing.assert_array_equal(result.options["pairs"], pairs)
