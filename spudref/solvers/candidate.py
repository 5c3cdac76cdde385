"""A model that might be the answer, and what the checks saw in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from spudref.arrays import Array
from spudref.solvers.model import Model


@dataclass(frozen=True, eq=False)
class Finding:
    """What one check saw.

    Attributes
    ----------
    name : str
        The question: "zeros", "determined", "mixtures", "needed", "complete", "noise",
        "unique", "reproducible", "linear" or "count".
    passed : bool
    atoms : ndarray of int
        Those that failed, counting from 0. Empty if the fault lies with the whole dictionary.
    statistic : float
        The check's measure, at the atom that did worst.
    advice : str
        What is wrong and what would help. Empty if it passed.
    """

    name: str
    passed: bool
    atoms: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    statistic: float = float("nan")
    advice: str = ""

    @classmethod
    def of_atoms(cls, name: str, failed: np.ndarray, statistic: float, advice: str) -> "Finding":
        """Return the finding that the atoms in the mask failed. `advice` follows their number."""
        atoms = np.flatnonzero(failed)
        advice = f"{len(atoms)} of {len(failed)} {advice}" if len(atoms) else ""
        return cls(name, not len(atoms), atoms, float(statistic), advice)

    @classmethod
    def of_whole(cls, name: str, failed: bool, statistic: float, advice: str) -> "Finding":
        """Return a finding about the whole dictionary."""
        return cls(name, not failed, statistic=float(statistic), advice=advice if failed else "")


def recurring(findings: Iterable[Finding], n: int) -> np.ndarray:
    """Mark those of n atoms that passed the check "reproducible", if it ran."""
    failed = [each.atoms for each in findings if each.name == "reproducible"]
    return ~np.isin(np.arange(n), failed) & bool(failed)


class Kind(IntEnum):
    """Ranks candidates that fail, the most useful last."""

    POOR = 0
    REPRESENTATION = 1  # A X is Y, and no more is claimed
    LIKELY = 2  # a fit of the likelihood in which most atoms hold, ranked by its score
    EXACT = 3  # most atoms have exact zeros


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model of Y, with atoms in any order and scale.

    Attributes
    ----------
    model : Model
    findings : tuple of Finding
        The likeliest cause of trouble first.
    merit : tuple of float
        Orders candidates that fail: first by their `Kind`, then within it.
    atom_errors : ndarray of shape (n,), optional
        None if the zeros are exact, or nothing is known.
    X, counts : array of shape (n, p) and ndarray of shape (p,), optional
        The codes and the nonzeros in each, if verification has already computed them.
    """

    model: Model
    findings: tuple[Finding, ...]
    merit: tuple[float, ...]
    atom_errors: np.ndarray | None = None
    X: Array | None = None
    counts: np.ndarray | None = None

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return all(finding.passed for finding in self.findings)

    @property
    def sound(self) -> np.ndarray:
        """Mark the atoms that no check names."""
        named = np.concatenate([finding.atoms for finding in self.findings])
        return ~np.isin(np.arange(self.model.A.shape[1]), named)

    @property
    def is_exact(self) -> bool:
        """Whether it claims exact zeros."""
        return self.model.noise is None and self.model.prior is None

    @property
    def reproducible(self) -> np.ndarray:
        """Mark the atoms that halves of the data were seen to agree on."""
        return recurring(self.findings, self.model.A.shape[1])

    def with_atoms(self, order: np.ndarray) -> "Candidate":
        """Return the candidate with only the atoms in ``order``. Its X is left as it is."""
        findings = tuple(
            replace(each, atoms=np.flatnonzero(np.isin(order, each.atoms)))
            for each in self.findings
        )
        errors = None if self.atom_errors is None else self.atom_errors[order]
        return replace(
            self, model=self.model.with_atoms(order), findings=findings, atom_errors=errors
        )
