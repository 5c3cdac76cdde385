"""Recognise MAT v4, and read it with SciPy, one variable at a time."""

import io
import math
import struct
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from spudref.errors import InputError
from spudref.io import tree
from spudref.io.streams import read_array
from spudref.io.tree import Node
from spudref.io.values import as_text, char_codes, dtype_of
from spudref.memory import check_memory

HEADER_BYTES = 20
# The format has no signature, so a plausible name length is part of recognising it.
MAX_NAME_BYTES = 256
BIG_ENDIAN_CODE = 1000
# Machines from this code on are VAX and Cray, whose numbers SciPy would take for IEEE's.
FIRST_FOREIGN_CODE = 2000


def type_code(head: bytes) -> int | None:
    """Return the first matrix's type code if ``head`` starts a v4 file, and None if not."""
    for order in "<>" if len(head) >= HEADER_BYTES else "":
        code, rows, columns, imaginary, name_bytes = struct.unpack_from(f"{order}5I", head)
        # The code's decimal digits are the machine, zero, the storage and the kind.
        is_known = code < 5000 and code % 1000 // 10 <= 5 and code % 10 <= 2
        is_plausible = max(rows, columns) < 2**31 and 0 < name_bytes <= MAX_NAME_BYTES
        if is_known and is_plausible and imaginary <= 1:
            return code
    return None


def read_tree(file: BinaryIO, code: int) -> Node:
    """Return the variables of a v4 file. Each is read when it is looked at."""
    from scipy.io import loadmat, whosmat

    if code >= FIRST_FOREIGN_CODE:
        raise InputError("Its numbers are in a VAX or Cray format. Save it again with: save -v7")
    listed = {name: (shape, kind) for name, shape, kind in whosmat(file, chars_as_strings=False)}

    def variable(name: str) -> Node:
        shape, kind = listed[name]
        check_memory(8 * (shape[1] if kind == "sparse" else math.prod(shape)))
        value = loadmat(file, variable_names=[name], chars_as_strings=False, spmatrix=False)[name]
        if kind == "char":
            return Node("char", shape, lambda: as_text(char_codes(value), "utf-16-le"))
        if kind == "double" and np.iscomplexobj(value) and not np.isfinite(value.imag).all():
            # SciPy turns 1 + Inf i into NaN + Inf i. It stops at the end of the variable.
            file.seek(-value.nbytes, io.SEEK_CUR)
            stored = value.real.dtype.newbyteorder(">" if code >= BIG_ENDIAN_CODE else "<")
            value.real = read_array(file, stored, value.size).reshape(shape, order="F")
        value = value.astype(dtype_of("double", np.iscomplexobj(value)), copy=False)
        if kind == "sparse":
            return replace(tree.array(value.tocsc()), nonzeros=value.nnz)
        return tree.array(value)

    return tree.struct(list(listed), variable)
