"""Compare two stored dictionaries, with no data and no rerun."""

import os
from dataclasses import dataclass, replace
from os.path import expanduser
from typing import Any

import numpy as np

from spudref import io, memory
from spudref.crosscheck.agreement import (
    DEFAULT_TOLERANCE,
    Agreement,
    Factors,
    check_tolerance,
    measure_agreement,
)
from spudref.crosscheck.locate import SAMPLES_PER_ATOM
from spudref.crosscheck.report import EXIT_STATUS, Verdict, layout
from spudref.crosscheck.workspace import PLANTED, Variable, Workspace, as_factor, flag, listing
from spudref.errors import InputError
from spudref.matching import Comparison, compare

# The longest of many sparse samples is far longer than the shortest. Atoms are about alike.
UNEVEN_LENGTHS = 10


@dataclass(frozen=True, eq=False)
class Pairing:
    """The outcome of `compare_files`.

    Attributes
    ----------
    files, compared : pair of str
        The file and the variable of the estimate, and of the reference.
    n_atoms : pair of int
    tolerance : float
    match : Comparison
        `spudref.compare` of the two, the smaller one filled up with zero atoms.
    agreement : Agreement
        The errors that decide the verdict, with every atom weighted alike.
    """

    files: tuple[str, str]
    compared: tuple[str, str]
    n_atoms: tuple[int, int]
    tolerance: float
    match: Comparison
    agreement: Agreement

    @property
    def verdict(self) -> Verdict:
        """``agrees`` if every atom has a partner within the tolerance, and else ``differs``."""
        return "agrees" if self.agreement.worst <= self.tolerance else "differs"

    @property
    def exit_status(self) -> int:
        """0 for agreement, and 1 for a difference."""
        return EXIT_STATUS[self.verdict]

    def variables(self) -> dict[str, Any]:
        """Return the match as it is saved. Atoms count from 1, and 0 stands for no partner."""
        found, wanted = self.n_atoms
        partners = self.match.permutation[:wanted]
        return {
            "error": self.match.error,
            "permutation": np.where(partners < found, partners + 1, 0),
            "scales": self.match.scales[:wanted],
            "atom_errors": self.match.atom_errors[:wanted],
        }

    def as_dict(self) -> dict[str, Any]:
        """Return the outcome as plain values that JSON can hold."""
        return {
            "files": list(self.files),
            "compared": list(self.compared),
            "verdict": self.verdict,
            "passed": self.exit_status == 0,
            "tolerance": self.tolerance,
            "n_atoms": list(self.n_atoms),
            "worst_atom": self.agreement.worst,
            **{name: np.asarray(value).tolist() for name, value in self.variables().items()},
        }

    def summary(self) -> str:
        """Return a line with the verdict, and each atom's error below it if they differ."""
        first, second = map("{} in {}".format, self.compared, self.files)
        first = self.compared[0] if self.files[0] == self.files[1] else first
        facts = [f"error {self.match.error:.1e}", f"worst atom {self.agreement.worst:.1e}"]
        details = []
        if self.verdict == "differs":
            assert self.agreement.atom_errors is not None
            (found, wanted), errors = self.n_atoms, self.agreement.atom_errors
            details.append(
                f"{np.count_nonzero(errors <= self.tolerance)} of the {wanted} atoms of the second "
                f"have a partner within the tolerance of {self.tolerance:g}."
            )
            if found != wanted:
                partners = self.match.permutation
                spare = partners[wanted:] if found > wanted else np.flatnonzero(partners >= found)
                details.append(
                    f"The first has {found} atoms and the second {wanted}. Left over in the "
                    f"{'first' if found > wanted else 'second'}, counting from 1: "
                    f"{', '.join(map(str, np.sort(spare) + 1))}."
                )
            details += replace(self.agreement, atom_errors=errors[:wanted]).listing()
        return layout(self.verdict, f"{first} against {second}", facts, details)


def compare_files(
    first: io.PathLike,
    second: io.PathLike | None = None,
    *,
    A: str | tuple[str, str] | None = None,
    transpose: bool = False,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Pairing:
    """Compare two stored dictionaries up to the order and scale of their atoms.

    Parameters
    ----------
    first, second : str or path
        The files of the estimate and of the reference. Without ``second``, ``first`` holds both.
    A : str or pair of str, optional
        The dictionary's name in both files, or in each. By default, the only matrix in each that
        could be a dictionary.
    transpose : bool
        Both are stored with an atom in each row.
    tolerance : float
        The relative error allowed in each atom.

    Returns
    -------
    Pairing

    Raises
    ------
    InputError
        If it is not clear what to compare, or the atoms differ in length.
    """
    check_tolerance(tolerance)
    files = [Workspace(path, transpose) for path in (first, first if second is None else second)]
    if not isinstance(A, str | None):
        variables = [_named(file, name) for file, name in zip(files, A, strict=True)]
    elif second is None:
        variables = _both(files[0], A)
    else:
        variables = [_named(file, A) if A else _only(file) for file in files]
    paths, names = (files[0].path, files[1].path), (variables[0].name, variables[1].name)
    if variables[0].steps == variables[1].steps and os.path.samefile(*map(expanduser, paths)):
        raise InputError(
            f"Both sides are {names[0]} in {paths[0]}, which cannot differ from itself."
        )
    found, wanted = (
        as_factor(f.load_matrix(v).value, v.name) for f, v in zip(files, variables, strict=True)
    )
    if len(found) != len(wanted):
        raise InputError(
            f"The atoms of {names[0]} have {len(found)} entries, and those of {names[1]} have "
            f"{len(wanted)}. Check the names, or use --transpose if both hold atoms in rows."
        )
    n_atoms = found.shape[1], wanted.shape[1]
    found, wanted = (np.pad(D, [(0, 0), (0, max(n_atoms) - D.shape[1])]) for D in (found, wanted))
    agreement = measure_agreement(Factors(found, None), Factors(wanted, None))
    return Pairing(paths, names, n_atoms, tolerance, compare(found, wanted), agreement)


def _named(file: Workspace, name: str) -> Variable:
    if len(found := file.named(name)) > 1:
        raise InputError(f"{name} in {file.path} is {listing(found)}. Name one of them.")
    return found[0]


def _only(file: Workspace) -> Variable:
    """Return the file's one dictionary. A planted one counts only where there is no other."""
    found = _dictionaries(file)
    found = [variable for variable in found if variable.leaf not in PLANTED] or found
    if len(found) != 1:
        raise _doubt(file, found, "the dictionary", found[:1])
    return found[0]


def _both(file: Workspace, name: str | None) -> list[Variable]:
    """Return the file's two dictionaries: the named one first, and a true one last."""
    named = [_named(file, name)] if name else []
    others = [v for v in _dictionaries(file) if not (name and v in file.sources(name))]
    found = named + sorted(others, key=lambda variable: "true" in variable.name.lower())
    if len(found) != 2:
        raise _doubt(file, found, "the two dictionaries", found[:2])
    return found


def _dictionaries(file: Workspace) -> list[Variable]:
    """Return all that could be a dictionary, which is any matrix but plain samples or codes."""
    matrices = [variable for variable in file.variables if variable.is_matrix]
    widths = {variable.shape[-1] for variable in matrices if variable.leaf == "Y"}

    def holds_samples(variable: Variable) -> bool:
        if len(variable.shape) > 2:
            return variable.leaf == "Y"
        rows, columns = variable.shape
        if variable.leaf in ("Y", PLANTED[1]) or (columns in widths and columns > rows):
            return True
        is_wide = any(
            rows in other.shape and SAMPLES_PER_ATOM * other.shape[-1] <= columns
            for other in matrices
        )
        return is_wide and (
            not memory.fits(rows * columns) or _has_uneven_columns(file.load(variable))
        )

    found = [variable for variable in matrices if not holds_samples(variable)]
    return found + [variable for variable in file.variables if variable.is_closed]


def _has_uneven_columns(value: Any) -> bool:
    """Tell samples from a very over-complete dictionary, whose atoms have one length."""
    lengths = np.sqrt((abs(value).astype(float) ** 2).sum(axis=0))
    return bool(lengths.max() > UNEVEN_LENGTHS * lengths.min(initial=np.inf, where=lengths > 0))


def _doubt(
    file: Workspace, found: list[Variable], what: str, example: list[Variable]
) -> InputError:
    names = [v.name + f"(:,:{',1' * (len(v.shape) - 2)})" * (len(v.shape) > 2) for v in example]
    return InputError(
        f"It is not clear what to compare: {file.path} holds {listing(found) or 'no matrix'}. "
        f"Name {what}, as in {flag('--a-var', *names or ['NAME'])}"
        + (", or give a second file." if len(found) == 1 else ".")
    )
