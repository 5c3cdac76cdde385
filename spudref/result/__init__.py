"""The answer of a recovery, and what can be done with it."""

import html
import math
import textwrap
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from spudref.arrays import Array, like
from spudref.lazy import LazyMatrix
from spudref.regime import Regime, check_regime
from spudref.result.encoding import encode_with
from spudref.result.saved import read_result, stored_info
from spudref.solvers.candidate import recurring
from spudref.solvers.checks.unmixed import RECURS
from spudref.solvers.conclusion import Answer, listing
from spudref.solvers.precision import Precision
from spudref.validation import is_device_array, off_device

if TYPE_CHECKING:
    from spudref.io import PathLike


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Answer):
    """A factorisation Y = A X + offset + noise, and the verdict on it.

    Attributes
    ----------
    X : array of shape (n, p)
        Dense storage, with exact zeros unless the reason says that it has none.
        It is what `encode` gives for Y. If it would not fit in memory, it is a `LazyMatrix`.
    status : {"exact", "approximate", "unresolved"}
    reason : str
        Why the status is what it is and, if unresolved, what would help.
    findings : tuple of Finding
        What each check saw. The status is "unresolved" if any failed.
    verified : ndarray of bool, shape (n,)
        The atoms that no check faults. An atom's direction also depends on the others, so it is
        final only when all have passed.
    atom_errors : ndarray of shape (n,)
        The estimated sine of the angle from each atom to the true one, whatever the status. It is
        1 where nothing is known.
    error_estimate : float
        Their root mean square, which estimates ``compare(A, A_true).error`` for true atoms of one
        length. NaN if unresolved.
    noise_level : float
        The root mean square of the rows' levels of noise. 0 if A X + offset is Y, to rounding.
    outliers : ndarray of int
        The columns of Y, counting from 0, that have no sparse code. Empty if unresolved.
    nonzeros : int or None
        In X, outliers aside. None in a result that was loaded.
    model : Model
        What `encode` uses. ``model.noise.levels`` has each row's level, if there is noise.
    rank : int
        The numerical rank of Y.
    precision : Precision
        The rounding error that Y's values show.
    options : dict
        The arguments of `recover`.
    seconds : float
        How long it took.
    source : dict
        The ``file`` and ``variable`` that a command read Y from, and whether it was ``transposed``.
    """

    rank: int
    precision: Precision
    options: dict[str, Any]
    seconds: float
    source: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, path: "PathLike") -> "Result":
        """Read a result that `save`, or ``spudref recover -o``, wrote in any release.

        Parameters
        ----------
        path : path
        """
        return cls(**read_result(path))

    @cached_property
    def A(self) -> Array:
        """The atoms, of shape (m, n), with unit length and a positive largest entry."""
        return self._like_X(self.model.A)

    @cached_property
    def offset(self) -> Array:
        """Of shape (m, 1): Y = A X + offset + noise. Exactly zero unless Y shows one."""
        return self._like_X(self.model.offset)

    def _like_X(self, values: np.ndarray) -> Array:
        return like(values, self.X) if is_device_array(self.X) else values

    @property
    def reproducible(self) -> np.ndarray:
        """Mark the atoms that halves of the data agree on: the ones to keep, if unresolved."""
        steady = recurring(self.findings, len(self.verified)) & (self.atom_errors < RECURS)
        return steady | (self.status != "unresolved")

    @property
    def method(self) -> str:
        """The method that was asked for."""
        return str(self.options["method"])

    @cached_property
    def regime(self) -> Regime:
        """The theory's conditions, at the density of the X that was found, outliers aside."""
        X, (n, p), nonzeros = self.X, self.X.shape, self.nonzeros
        if nonzeros is None:  # a result from a file
            X = X if isinstance(X, LazyMatrix) else LazyMatrix.of(off_device(X))
            nonzeros = X.copy_to(None) - X.part(None, self.outliers).copy_to(None)
        p = max(p - len(self.outliers), 1)
        return check_regime(n=n, p=p, theta=Fraction(nonzeros, n * p))

    def summary(self) -> str:
        """Return the verdict and the main figures, as lines of text."""
        return "\n".join(
            textwrap.fill(text, 100, initial_indent=f"{label:<10}", subsequent_indent=" " * 10)
            for label, text in self._facts()
        )

    def encode(
        self, Y: Any, max_nonzeros: int | None = None, noise_level: float | None = None
    ) -> Array:
        """Return the sparse codes of new samples in this dictionary.

        Parameters
        ----------
        Y : array of shape (m, q)
            One sample per column. A vector of length m is one sample, and gives a vector.
        max_nonzeros : int, optional
            The most atoms in a code. By default the data's precision or noise level decides.
        noise_level : float, optional
            The standard deviation of the noise in an entry of Y, in place of the fitted one.

        Returns
        -------
        array of shape (n, q)
        """
        return encode_with(self.model, Y, max_nonzeros, noise_level)

    def info(self) -> dict[str, Any]:
        """Return everything but A and X, as it is saved. Its indices count from 1."""
        return _plain(stored_info(self) | {"regime": self.regime.as_dict()})

    def save(self, path: "PathLike", format: str | None = None, overwrite: bool = True) -> None:
        """Write A, X and the struct ``info`` to a file, whole or not at all.

        Parameters
        ----------
        path : path
        format : {"v7", "v7.3", "hdf5"}, optional
            As in `spudref.save`.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        from spudref.io import save

        save(path, self.variables(), format, overwrite)

    def variables(self) -> dict[str, Any]:
        """Return what `save` writes."""
        info = stored_info(self) | {"regime": self.regime.as_dict()}
        return {"A": self.model.A, "X": self.X, "info": info}

    def __repr__(self) -> str:
        (m, n), p = self.A.shape, self.X.shape[1]
        return f"<Result: {self.status}, A {m}x{n}, X {n}x{p}, method {self.method}>"

    def _repr_html_(self) -> str:
        cell = 'style="text-align: left"'
        rows = (
            f"<tr><th {cell}>{label}</th><td {cell}>{html.escape(text)}</td></tr>"
            for label, text in self._facts()
        )
        return f"<table>{''.join(rows)}</table>"

    def _facts(self) -> list[tuple[str, str]]:
        (m, n), p = self.A.shape, self.X.shape[1]
        shape = f"{m} by {n}"
        if n < m:
            shape += f", tall: the {'signal' if self.noise_level > 0 else 'data'} has rank {n}"
        elif n > m:
            shape += ", over-complete"
        facts = [
            ("Status", f"{self.status}. {self.reason}"),
            ("A", shape),
            ("X", f"{n} by {p}, {self.regime.k:.3g} nonzeros per column"),
        ]
        if self.source:
            turned = ", transposed" * bool(self.source["transposed"])
            facts.insert(1, ("Y", f"{self.source['variable']} in {self.source['file']}{turned}"))
        if self.model.offset.any():
            largest = np.abs(self.model.offset).max()
            facts.append(("Offset", f"up to {largest:.3g} in a row of Y: Y = A X + offset"))
        if self.status == "approximate":
            facts.append(("Error", f"about {self.error_estimate:.1e} in A (relative)"))
        if self.noise_level > 0 and math.isfinite(self.noise_level):
            facts.append(("Noise", f"about {self.noise_level:.2g} in each entry of Y"))
        if self.status == "unresolved" and (good := np.flatnonzero(self.reproducible)).size:
            errors = self.atom_errors[good]
            text = f"{_listing('atom', good)}: reproducible on halves of Y, with errors up to"
            facts.append(("Keep", f"{text} {errors.max():.2g}"))
        elif self.status == "unresolved" and self.verified.any():
            rows = _listing("row", np.flatnonzero(self.verified))
            facts.append(("Verified", f"{rows} of X. Their atoms can still move with the others."))
        if len(self.outliers):
            facts.append(("Outliers", _listing("column", self.outliers)))
        if self.status != "unresolved" and n <= m:
            facts.append(("Regime", self.regime.headline()))
        return [*facts, ("Method", f"{self.method}, {self.seconds:.2g} s")]


def _plain(value: Any) -> Any:
    """Return a stored value in lists and numbers, as JSON takes it."""
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def _listing(noun: str, indices: np.ndarray) -> str:
    return f"{listing(noun, indices)} (counting from 1)"
