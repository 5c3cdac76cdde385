"""Keep a device's float32 products at full precision, whatever the caller's program has set."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spudref.threads import in_turn


def library_of(value: Any) -> str:
    """Return the package that a value's type is from, without importing any."""
    return type(value).__module__.partition(".")[0]


@contextmanager
def full_precision(Y: Any) -> Iterator[None]:
    """Turn TF32 and autocast off for Y's library, and then put them back as they were.

    The solvers rely on all 24 bits of a float32, and those keep 11 or fewer. The work stays on this
    thread, to which the current device and stream belong.
    """
    if library_of(Y) == "torch":
        import torch

        backends = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
        before = [backend.fp32_precision for backend in backends]
        try:
            for backend in backends:
                backend.fp32_precision = "ieee"
            with torch.autocast(Y.device.type, enabled=False), in_turn():
                yield
        finally:
            for backend, precision in zip(backends, before, strict=True):
                backend.fp32_precision = precision
    elif library_of(Y) == "cupy":
        from cupy import _core, float32  # the setting that CUPY_TF32 makes has no public name

        before = _core.get_compute_type(float32)
        try:
            _core.set_compute_type(float32, _core._routines_linalg.COMPUTE_TYPE_DEFAULT)
            with Y.device, in_turn():
                yield
        finally:
            _core.set_compute_type(float32, before)
    else:
        yield
