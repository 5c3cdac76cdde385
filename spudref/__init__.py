"""Exact recovery of sparsely-used dictionaries: given Y, find A and sparse X with Y = A X."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spudref.errors import InputError, UnresolvedWarning
from spudref.version import __version__

if TYPE_CHECKING:
    from spudref.file_regime import check_regime
    from spudref.io import inspect, load, save
    from spudref.l1 import solve_l1
    from spudref.lazy import LazyMatrix
    from spudref.matching import compare
    from spudref.recovery import recover
    from spudref.result import Result
    from spudref.result.encoding import encode
    from spudref.synthetic import simulate

__all__ = [
    "InputError",
    "LazyMatrix",
    "Result",
    "UnresolvedWarning",
    "__version__",
    "check_regime",
    "compare",
    "encode",
    "inspect",
    "load",
    "recover",
    "save",
    "simulate",
    "solve_l1",
]

# Names load on first use, so that `import spudref` and the command start quickly.
_HOMES = {
    "LazyMatrix": "lazy",
    "Result": "result",
    "check_regime": "file_regime",
    "compare": "matching",
    "encode": "result.encoding",
    "inspect": "io",
    "load": "io",
    "recover": "recovery",
    "save": "io",
    "simulate": "synthetic",
    "solve_l1": "l1",
}
_SUBMODULES = ("crosscheck", "estimator", "phase", "plot", "testing")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"spudref.{name}")
    if name in _HOMES:
        return getattr(import_module(f"spudref.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'spudref' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
