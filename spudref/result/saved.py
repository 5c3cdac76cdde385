"""The struct ``info`` of a saved result: writing it, and reading it in any format version."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from spudref import memory
from spudref.errors import InputError
from spudref.lazy import ALL, LazyMatrix
from spudref.solvers.candidate import Finding
from spudref.solvers.model import Model, Noise, Prior
from spudref.solvers.precision import ROUNDING_MARGIN, Precision
from spudref.version import __version__

if TYPE_CHECKING:
    from spudref.io import PathLike
    from spudref.result import Result

FORMAT_VERSION = 2
# The settings that are numbers. A file keeps them all as doubles.
COUNTS = ("n_atoms", "seed")


def stored_info(result: "Result") -> dict[str, Any]:
    """Return everything but A and X. Indices count from 1."""
    model, options = result.model, dict(result.options)
    if isinstance(options["pairs"], np.ndarray):
        options["pairs"] = options["pairs"] + 1
    findings = {
        each.name: {
            "passed": each.passed,
            "atoms": each.atoms + 1,
            "statistic": each.statistic,
            "advice": each.advice,
        }
        for each in result.findings
    }
    return {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "status": result.status,
        "reason": result.reason,
        "verified": result.verified,
        "reproducible": result.reproducible,
        "rank": result.rank,
        "error_estimate": result.error_estimate,
        "atom_errors": result.atom_errors,
        "noise_level": result.noise_level,
        "offset": model.offset,
        "outliers": result.outliers + 1,
        "findings": findings or None,
        "model": {
            "noise": model.noise
            and {"levels": model.noise.levels, "correlation": model.noise.correlation},
            "prior": model.prior
            and dict(zip(("rates", "scales", "tails"), model.prior.parts, strict=True)),
            "precision": _stored_precision(model.precision),
        },
        "precision": _stored_precision(result.precision),
        "seconds": result.seconds,
        "options": options,
        "source": result.source or None,
    }


def _stored_precision(precision: Precision) -> dict[str, Any]:
    return {"relative": precision.relative, "absolute": np.atleast_1d(precision.absolute)}


def read_result(path: "PathLike") -> dict[str, Any]:
    """Return the fields of the `Result` in a file."""
    from spudref.io import inspect, load

    refusal = f"{path} is not a result saved by spudref, which holds A, X and the struct info."
    if not {"A", "X", "info"} <= {entry.name for entry in inspect(path)}:
        raise InputError(refusal)
    A, X, info = load(path, "A"), load(path, "X", lazy=True), load(path, "info")
    if isinstance(X, LazyMatrix) and memory.fits(math.prod(X.shape)):
        X = X.read(ALL, ALL)
    try:
        version = info["format_version"].item()
        if version > FORMAT_VERSION:
            raise InputError(f"{path} was saved by spudref {info['version']}. Upgrade to read it.")
        fields = _verdict(info) | {"X": X}
        fields |= _model_1(A, X, fields) if version == 1 else _model_2(A, info)
        if not (
            A.shape[1] == len(X) == len(fields["verified"])
            and len(A) == len(fields["model"].offset)
        ):
            raise ValueError("the sizes disagree")
    except InputError:
        raise
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(refusal) from error
    return fields


def _verdict(info: dict[str, Any]) -> dict[str, Any]:
    return {
        **{name: info[name] for name in ("status", "reason")},
        **{name: float(info[name].item()) for name in ("noise_level", "error_estimate", "seconds")},
        "verified": info["verified"].ravel().astype(bool),
        "outliers": _indices(info["outliers"]),
        "rank": int(info["rank"].item()),
        "options": _settings(info["options"]),
        "source": _settings(info.get("source")),
    }


def _model_2(A: np.ndarray, info: dict[str, Any]) -> dict[str, Any]:
    noise, prior = _struct(info["model"]["noise"]), _struct(info["model"]["prior"])
    model = Model(
        A,
        info["offset"].reshape(-1, 1),
        Noise(noise["levels"].ravel(), noise["correlation"] if noise["correlation"].size else None)
        if noise
        else None,
        Prior(**{name: part.ravel() for name, part in prior.items()}) if prior else None,
        _precision(info["model"]["precision"]),
    )
    findings = tuple(
        Finding(
            name,
            bool(each["passed"].item()),
            _indices(each["atoms"]),
            each["statistic"].item(),
            each["advice"] if len(each["advice"]) else "",
        )
        for name, each in _struct(info["findings"]).items()
    )
    errors = info["atom_errors"].ravel()
    return {
        "model": model,
        "findings": findings,
        "atom_errors": errors,
        "precision": _precision(info["precision"]),
    }


def _model_1(A: np.ndarray, X: np.ndarray, fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 has no model: its noise is equal in every row, and X shows the prior."""
    (m, n), level, error = A.shape, fields["noise_level"], fields["error_estimate"]
    noise, prior, precision = Noise(np.full(m, level)) if level > 0 else None, None, Precision()
    if fields["status"] == "approximate":
        counts = np.count_nonzero(X, axis=1).clip(1, X.shape[1] - 1)
        prior = Prior(
            counts / X.shape[1],
            np.hypot.reduce(X, axis=1) / np.sqrt(counts) + level,
            np.full(n, 0.1),
        )
        precision = Precision(error)
    elif fields["status"] == "exact":
        precision = Precision(error / (ROUNDING_MARGIN if n <= m else 1))  # it held the tolerance
    model = Model(A, np.zeros((m, 1)), noise, prior, precision)
    errors = np.full(n, error if error >= 0 else 1.0)
    return {"model": model, "findings": (), "atom_errors": errors, "precision": Precision()}


def _struct(value: Any) -> dict[str, Any]:
    """An absent struct is stored as an empty matrix."""
    return value if isinstance(value, dict) else {}


def _indices(value: np.ndarray) -> np.ndarray:
    return value.ravel().astype(int) - 1


def _precision(stored: dict[str, Any]) -> Precision:
    absolute = stored["absolute"].ravel()
    return Precision(stored["relative"].item(), absolute if len(absolute) > 1 else absolute.item())


def _settings(stored: Any) -> dict[str, Any]:
    def setting(name: str, value: Any) -> Any:
        if isinstance(value, str):  # a seed too long for a double is text
            return int(value) if name in COUNTS else value
        if name == "pairs" and value.size:
            return value.astype(np.intp) - 1
        return None if not value.size else int(value.item()) if name in COUNTS else value.item()

    return {name: setting(name, value) for name, value in _struct(stored).items()}
