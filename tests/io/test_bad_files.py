"""Truncated, corrupt, foreign and oversized files give InputError, and nothing worse."""

import gzip
import io
import os
import pickle
import struct
from contextlib import suppress

import h5py
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from spudref import InputError, memory
from spudref.io import inspect, load, save, tree
from tests.io.support import assert_same, peak_memory, sample_workspace

Y = sample_workspace()["Y"]
BINARY = ["v4", "v6", "v7", "v7.3", "hdf5", "npy", "npz", "octave_hdf5", "octave_zip"]


@pytest.fixture(scope="module")
def samples(fixtures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    variables = {name: sample_workspace()[name] for name in ("S", "lab", "runs", "Y")}
    scipy.io.savemat(folder / "v4", {"Y": Y}, appendmat=False, format="4")
    scipy.io.savemat(folder / "v7", variables, appendmat=False, do_compression=True)
    for name, format in (("v6", "v7"), ("v7.3", "v7.3"), ("hdf5", "hdf5")):
        save(folder / name, variables, format)
    np.save(folder / "npy.npy", Y)
    np.savez_compressed(folder / "npz.npz", Y=Y)
    contents = {
        path.name.removesuffix(".npy").removesuffix(".npz"): path for path in folder.iterdir()
    }
    for name, file in (("hdf5", "hdf5.mat"), ("zip", "text_zip.mat"), ("text", "text.mat")):
        contents[f"octave_{name}"] = fixtures / "octave-formats" / file
    return {name: path.read_bytes() for name, path in contents.items()}


def written(folder, content):
    # A new file each time: HDF5 recognises a file that it has opened before by its inode.
    (folder / "bad.mat").unlink(missing_ok=True)
    (folder / "bad.mat").write_bytes(content)
    return folder / "bad.mat"


@pytest.mark.parametrize("kind", BINARY)
def test_a_truncated_file_is_refused(tmp_path, samples, kind):
    for length in np.linspace(0, len(samples[kind]) - 1, 25, dtype=int):
        with pytest.raises(InputError):
            load(written(tmp_path, samples[kind][:length]), "Y")


def test_truncated_octave_text_never_gives_a_changed_matrix(tmp_path, samples):
    text = samples["octave_text"]
    end_of_Y = len(text[: text.index(b"# name: lab")].rstrip())
    for length in (150, 5000, text.index(b"\n", 5000) + 1, end_of_Y - 3, end_of_Y + 60):
        with pytest.raises(InputError, match="truncated"):
            load(written(tmp_path, text[:length]), "Y")


@pytest.mark.parametrize("kind", [*BINARY, "octave_text"])
@settings(max_examples=30)
@given(changes=st.lists(st.tuples(st.integers(0, 10**5), st.integers(0, 255)), max_size=4))
def test_changed_bytes_give_a_value_or_input_error(tmp_path_factory, samples, kind, changes):
    content = bytearray(samples[kind])
    used = np.flatnonzero(content)  # HDF5 files are mostly padding
    for place, byte in changes:
        content[used[place % len(used)]] = byte
    path = written(tmp_path_factory.getbasetemp(), content)
    with suppress(InputError):
        for entry in inspect(path):
            if entry.is_sparse:
                load(path, entry.name).check_format(full_check=True)
            elif entry.matlab_class == "double":
                assert load(path, entry.name).shape == entry.shape


def test_a_flipped_bit_in_a_compressed_variable_is_never_loaded(tmp_path):
    lab = {"Y": Y, "rest": np.random.default_rng(0).random(1000)}
    scipy.io.savemat(tmp_path / "a.mat", {"lab": lab}, do_compression=True)
    for place in range(136, 500):
        content = bytearray((tmp_path / "a.mat").read_bytes())
        content[place] ^= 4
        with suppress(InputError):
            assert_same(load(written(tmp_path, content), "lab.Y"), Y)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "It is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0a\nsize 9\n", "git lfs pull"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(200), "not a MAT, HDF5"),
        (b"MATLAB 5.0 MAT-file, Platform", "header is truncated"),
        (pickle.dumps([1.0]), "pickle"),
        (gzip.compress(bytes(200), mtime=0), "gunzip"),
        (struct.pack("<5I", 2000, 0, 0, 0, 2) + b"Y\0", "VAX"),
    ],
)
def test_a_foreign_file_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(written(tmp_path, content))


def test_a_missing_file_a_folder_and_a_device_are_refused(tmp_path):
    with pytest.raises(InputError, match="check the path"):
        load(tmp_path / "missing.mat")
    for path in (tmp_path, os.devnull):
        with pytest.raises(InputError, match="regular file"):
            inspect(path)


@pytest.mark.parametrize("kind", [*BINARY, "octave_text"])
def test_a_file_object_loads_as_its_file_does(tmp_path, samples, kind):
    assert_same(load(io.BytesIO(samples[kind])), load(written(tmp_path, samples[kind])))


@pytest.mark.parametrize("source", [io.StringIO("1,2"), 3, None, Y])
def test_what_is_neither_a_path_nor_a_binary_file_is_refused(source):
    with pytest.raises(InputError, match='opened with "rb"'):
        load(source)


def write_huge(path, kind):
    """Write a small file that declares terabytes."""
    side = 2**22
    if kind == "v7":
        save(path, {"Y": np.ones((2, 3))})
        sizes = struct.pack("=2i", 2, 3), struct.pack("=2i", side, side)
        path.write_bytes(path.read_bytes().replace(*sizes))
    elif kind == "hdf5":
        with h5py.File(path, "w") as file:
            file.create_dataset("Y", (side, side), "f8", chunks=(8, 8))
    elif kind == "npy":
        with path.open("wb") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": (side, side)}
            np.lib.format.write_array_header_1_0(file, header)
    elif kind == "range":
        path.write_text(f"# name: Y\n# type: range\n# base, limit, increment\n1 {side**2} 1\n")
    else:
        path.write_text(f"# name: Y\n# type: matrix\n# rows: {side}\n# columns: {side}\n 1\n")


@pytest.mark.parametrize("kind", ["v7", "hdf5", "npy", "range", "text"])
def test_a_size_beyond_memory_is_listed_but_refused_before_allocating(tmp_path, kind):
    def refused():
        with pytest.raises(InputError, match=r"131,072\.0 GiB.*memory"):
            load(tmp_path / "huge")

    write_huge(tmp_path / "huge", kind)
    assert np.prod(inspect(tmp_path / "huge")[0].shape) == 2**44
    assert peak_memory(refused) < 2**20


def test_the_memory_limit_covers_all_of_a_container_and_text(tmp_path, monkeypatch):
    save(tmp_path / "a.mat", {"runs": [np.ones((10, 100))] * 3})
    np.savetxt(tmp_path / "a.txt", np.ones((30, 100)))
    monkeypatch.setattr(memory, "limit", lambda: 20_000)
    assert load(tmp_path / "a.mat", "runs{3}").shape == (10, 100)
    for file, name in (("a.mat", "runs"), ("a.txt", "Y")):
        with pytest.raises(InputError, match=r"(?i)memory"):
            load(tmp_path / file, name)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/\n", {"memory.max": "1000\n"}),
        ("0::/job/step\n", {"job/memory.max": "1000\n", "job/step/memory.max": "max\n"}),
        ("5:cpu,cpuacct:/\n4:memory:/docker/a\n", {"memory/memory.limit_in_bytes": "1000\n"}),
    ],
)
def test_the_memory_of_a_container_or_a_job_is_seen(tmp_path, membership, files):
    assert not list(memory.group_limits(tmp_path))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory.group_limits(tmp_path)) == [1000]


def test_a_listing_is_bounded(tmp_path, monkeypatch):
    save(tmp_path / "a.mat", {"runs": [None] * 20})
    monkeypatch.setattr(tree, "MAX_VALUES", 10)
    with pytest.raises(InputError, match="more than 10 values"):
        inspect(tmp_path / "a.mat")


def nested_v7(depth):
    content = struct.pack("<2I", 14, 0)
    for _ in range(depth):
        body = struct.pack("<8I", 6, 8, 1, 0, 5, 8, 1, 1) + b"\1\0\1\0c\0\0\0" + content
        content = struct.pack("<2I", 14, len(body)) + body
    return b"MATLAB 5.0".ljust(124) + b"\0\1IM" + content


def nested_text(depth):
    cells = "# name: c\n# type: cell\n# rows: 1\n# columns: 1\n" * depth
    return f"{cells}# name: c\n# type: scalar\n1\n".encode()


@pytest.mark.parametrize("nested", [nested_v7, nested_text])
def test_deep_nesting_loads_and_endless_nesting_is_refused(tmp_path, nested):
    assert load(written(tmp_path, nested(tree.MAX_DEPTH)), "c").shape == (1, 1)
    for call in (lambda path: load(path, "c"), inspect):
        with pytest.raises(InputError, match="nest more than 100 deep"):
            call(written(tmp_path, nested(2000)))


def test_the_limit_is_that_of_ulimit_where_it_is_less(monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(resource, "getrlimit", lambda _: (10**8, resource.RLIM_INFINITY))
    assert memory.limit.__wrapped__() == memory.MEMORY_SHARE * 10**8
