"""Tell a file's format from its content, since a name ending in .mat can hold almost anything."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from spudref.errors import InputError
from spudref.io import delimited, eeglab, mat4, mat5, matlab_tables, npy, octave_text
from spudref.io.tree import Node
from spudref.io.values import BLOCK_BYTES

# Enough for Octave's first header, and for an HDF5 signature behind a user block.
HEAD_BYTES = 8192
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
HDF5_OFFSETS = (0, 512, 1024, 2048, 4096)

REFUSALS = {
    b"Octave-1-": "It is in Octave's binary format. Load it in Octave and save it again with: "
    "save -v7 data.mat",
    b"version https://git-lfs": "It is a Git LFS pointer, not the data. Fetch that: git lfs pull",
    b"/annex/objects/": "It is a git-annex pointer, not the data. Fetch that: git annex get",
    b"MATLAB 5.0": "Its MAT header is truncated or damaged. Copy or save it again.",
    b"MATLAB 7.3": "Its MAT header is truncated or damaged. Copy or save it again.",
    b"\xff\xfe": "It is UTF-16 text. Save it again as UTF-8.",
    b"\xfe\xff": "It is UTF-16 text. Save it again as UTF-8.",
    b"\x80": "It looks like a Python pickle, which is never loaded. Save it with numpy.save.",
}


@contextmanager
def open_tree(path: Path) -> Iterator[Node]:
    """Yield the variables of the file at ``path``, which stays open during the block."""
    if path.exists() and not path.is_file():
        raise InputError("It is a folder, a pipe or a device. Name a regular file.")
    with path.open("rb") as file:
        head = _head(file)
        # The version bytes decide: one v7.3 file by MATLAB says 7.0 in its text.
        version = mat5.version(head)
        if version == mat5.VERSION:
            with mat5.open_tree(file) as root:
                yield _with_attachments(root, path)
        elif version or any(head.startswith(HDF5_SIGNATURE, at) for at in HDF5_OFFSETS):
            with _open_hdf5(path, is_mat=bool(version)) as root:
                yield root
        elif head.startswith(b"\x93NUMPY"):
            yield npy.read_npy(file, path)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield npy.read_npz(file)
        elif head.startswith(b"\x1f\x8b"):
            with io.BufferedReader(gzip.GzipFile(fileobj=file), BLOCK_BYTES) as unpacked:
                yield _read_text(unpacked, "It is gzipped, but not text. Unpack it with gunzip.")
        elif (code := mat4.type_code(head)) is not None:
            yield mat4.read_tree(file, code)
        else:
            yield _read_text(
                file,
                "It is not a MAT, HDF5, Octave, NumPy or UTF-8 text file. "
                "Save the matrix in one of those formats.",
            )


def _with_attachments(root: Node, path: Path) -> Node:
    """Add what a MAT file keeps outside its variables: tables, and EEGLAB's samples."""
    return eeglab.attach(matlab_tables.attach(root, path), path)


@contextmanager
def _open_hdf5(path: Path, is_mat: bool) -> Iterator[Node]:
    from spudref.io import hdf5, hdf5_access, mat73, octave_hdf5  # h5py is slow to import

    with hdf5_access.Source(path) as source:
        if is_mat:
            yield _with_attachments(mat73.read_tree(source), path)
        elif octave_hdf5.wrote(source):
            yield octave_hdf5.read_tree(source)
        else:
            yield hdf5.read_tree(source)


def _read_text(file: "io.BufferedReader[Any]", if_binary: str) -> Node:
    head = _head(file)
    if not head:
        raise InputError("It is empty. Copy or save it again.")
    if mat5.version(head):
        raise InputError(if_binary)
    for start, message in REFUSALS.items():
        if head.startswith(start):
            raise InputError(message)
    if octave_text.wrote(head):
        return octave_text.read_tree(file)
    if b"\0" in head:
        raise InputError(if_binary)
    return delimited.read_tree(file)


def _head(file: BinaryIO) -> bytes:
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return head
