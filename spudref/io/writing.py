"""`save`: the way out for every format."""

import math
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from spudref import memory
from spudref.errors import InputError
from spudref.io import mat5_writer
from spudref.io.atomic import PathLike, atomic_write
from spudref.io.storable import storable_fields
from spudref.lazy import LazyMatrix

FORMATS = ("v7", "v7.3", "hdf5")
HDF5_SUFFIXES = (".h5", ".hdf5")
# Whoever writes one of these expects another format than any that `save` has.
FOREIGN_SUFFIXES = (
    *(".npy", ".npz", ".pkl", ".pickle", ".csv", ".tsv", ".txt", ".json", ".m"),
    *(".xls", ".xlsx", ".parquet", ".fdt", ".gz", ".zip", ".png", ".pdf", ".svg"),
)


def check_format(path: PathLike | None, format: str | None) -> None:
    """Raise InputError if `save` would refuse this name and format. Call it before long work."""
    if format not in (None, *FORMATS):
        raise InputError(f"format must be one of {', '.join(FORMATS)}; got {format!r}.")
    if format is not None and path is None:
        raise InputError("A format is for an output file. Name one (-o FILE), or leave it out.")
    if format is None and (suffix := Path(path or "").suffix.lower()) in FOREIGN_SUFFIXES:
        raise InputError(
            f"Cannot write {path}: results are saved as MAT (v7 or v7.3) or HDF5, not as "
            f"{suffix}. End the name in .mat or .h5, or keep it and choose one of "
            f"{', '.join(FORMATS)} with --format (format= in Python)."
        )


def save(
    path: PathLike,
    variables: Mapping[str, Any],
    format: str | None = None,
    overwrite: bool = True,
) -> None:
    """Write variables for MATLAB, Octave or `load`. A failure leaves any old file as it was.

    Parameters
    ----------
    path : str or path
        The file to write.
    variables : dict
        Values by name. A dict becomes a struct, a list or tuple a cell, a str a char row, None
        ``[]`` and a vector a row. Python's and NumPy's default integers become doubles.
    format : {"v7", "v7.3", "hdf5"}, optional
        By default "hdf5" for a name that ends in ``.h5`` or ``.hdf5``, and otherwise "v7".
        "v7" gives way to "v7.3" when a variable reaches MATLAB's limit of 2 GiB, or is a
        `LazyMatrix` too large for memory, which is written in blocks.
        A name of another format, such as ``.npz`` or ``.csv``, is refused unless this is given.
    overwrite : bool
        Whether an existing file may be replaced.

    Raises
    ------
    InputError
        If a name or value has no MATLAB form, or the file cannot be written.
    """
    with Draft(path, format, overwrite) as draft:
        draft.finish(variables)


class Draft(ExitStack):
    """A file that `save` would write, which takes its place when the ``with`` block ends well."""

    def __init__(self, path: PathLike, format: str | None, overwrite: bool) -> None:
        super().__init__()
        check_format(path, format)
        self._format = format or ("hdf5" if Path(path).suffix.lower() in HDF5_SUFFIXES else "v7")
        self._atomic, self._writer = atomic_write(path, overwrite), None
        self._begun: set[str] = set()

    def matrix(self, name: str, shape: tuple[int, int], dtype: Any = float) -> LazyMatrix:
        """Start a variable of real numbers that is written in blocks, or start it again."""
        writer = self._opened()
        if name in self._begun:
            del writer.file[name]
        self._begun.add(name)
        return writer.matrix(name, shape, np.dtype(dtype))

    def finish(self, variables: Mapping[str, Any]) -> None:
        """Write those of the variables that `matrix` has not started."""
        if not isinstance(variables, Mapping):
            raise InputError('variables must be a dict of names and values, such as {"Y": Y}.')
        lazy = {name: value for name, value in variables.items() if _needs_blocks(value)}
        values = storable_fields(
            {
                name: None if name in lazy or name in self._begun else value
                for name, value in variables.items()
            }
        )
        if (
            self._format == "v7"
            and not (lazy or self._begun)
            and all(map(mat5_writer.holds, values.values()))
        ):
            return mat5_writer.write(self.enter_context(self._atomic), values)
        writer = self._opened()
        for name, value in values.items():
            if name in lazy.keys() - self._begun:
                lazy[name].copy_to(self.matrix(name, lazy[name].shape, lazy[name].dtype))
            elif name not in self._begun:
                writer.store(writer.file, name, value)

    def _opened(self) -> Any:
        from spudref.io import hdf5, mat73  # h5py is slow to import

        if self._writer is None:
            kind: Any = (hdf5 if self._format == "hdf5" else mat73).Writer
            self._writer = self.enter_context(kind.of(self.enter_context(self._atomic)))
        return self._writer


def _needs_blocks(value: Any) -> bool:
    is_plain = isinstance(value, LazyMatrix) and value.dtype.kind in "iuf"
    return is_plain and not memory.fits(math.prod(value.shape))
