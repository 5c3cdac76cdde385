"""Turn a candidate into the answer. This alone writes the status and the reason."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from spudref.arrays import Array, like, to_host, unit_columns
from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate, Finding
from spudref.solvers.checks.shapes import KIND_COLUMNS, KINDS, row_kinds
from spudref.solvers.data import Data
from spudref.solvers.every_column import Coded
from spudref.solvers.model import Model
from spudref.solvers.precision import Precision
from spudref.solvers.standard_form import in_standard_form
from spudref.solvers.starts.growing import draw_atoms

Status = Literal["exact", "approximate", "unresolved"]
# The reason mentions outliers from this share of the columns on.
MANY_OUTLIERS = 0.02
# A list names this many rows or columns, then says how many more there are.
LISTED = 12


@dataclass(frozen=True, eq=False)
class Answer:
    """A model, the codes of Y in it, and the verdict. `spudref.Result` describes the fields."""

    model: Model
    X: Array
    status: Status
    reason: str
    verified: np.ndarray
    atom_errors: np.ndarray
    error_estimate: float
    noise_level: float
    findings: tuple[Finding, ...]
    outliers: np.ndarray
    nonzeros: int | None = None

    def times(self, scale: float) -> "Answer":
        """Return the answer for Y times `scale`. Its X is so already."""
        model, precision = self.model, self.model.precision
        model = replace(
            model,
            offset=model.offset * scale,
            noise=model.noise and replace(model.noise, levels=model.noise.levels * scale),
            prior=model.prior and model.prior.scaled(np.array(scale)),
            precision=Precision(precision.relative, precision.absolute * scale),
        )
        return replace(self, model=model, noise_level=self.noise_level * scale)


def finished(data: Data, candidate: Candidate, n_atoms: int | None) -> Candidate:
    """Return the candidate in standard form, with the number of atoms that was insisted on."""
    if n_atoms not in (None, candidate.model.A.shape[1]):
        candidate = _resized(data, candidate, n_atoms)
    candidate = in_standard_form(candidate)
    model, errors = candidate.model, candidate.atom_errors
    if model.noise and errors is not None and candidate.passed:
        error = Precision(float(np.median(errors)))  # in a long column it outweighs the noise
        model = replace(model, precision=model.precision.coarser(error))
    return replace(candidate, model=model)


def conclude(
    data: Data, candidate: Candidate, coded: Coded, n_atoms: int | None, budget: Budget
) -> Answer:
    """Call a `finished` candidate exact or approximate if every one of its checks passed."""
    model, errors, X = candidate.model, candidate.atom_errors, coded.sampled
    findings = tuple(
        each if budget.expired else _with_kinds(each, X) for each in candidate.findings
    )
    status: Status = "unresolved"
    outliers, samples = np.zeros(0, int), len(data.columns)
    if candidate.passed:
        status = "exact" if candidate.is_exact else "approximate"
        outliers = coded.outliers
        reason = _praise(model, len(outliers) / coded.X.shape[1])
    elif budget.expired:
        reason = "The time limit ran out. Allow more time."
    elif samples < 2 * len(X):
        reason = f"{samples} nonzero samples are too few to pin down {len(X)} atoms."
    else:
        reason = next(finding.advice for finding in findings if not finding.passed)
        if data.rank < min(len(model.A), n_atoms or 0):
            reason += f" Y has rank {data.rank}."

    verified = _verified(candidate)
    if errors is None:
        errors = np.full(len(X), _relative_residual(data, model, X) if candidate.passed else 1.0)
    estimate = _root_mean_square(errors) if candidate.passed else np.nan
    level = _root_mean_square(model.noise.levels) if model.noise else 0.0
    verdict = status, reason, verified, errors, estimate, level, findings, outliers
    return Answer(model, coded.X, *verdict, coded.nonzeros)


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.hypot.reduce(values, initial=0) / len(values) ** 0.5)


def _verified(candidate: Candidate) -> np.ndarray:
    """Mark the atoms that no check names. With noise, every check must have got as far as them."""
    return candidate.sound & (candidate.is_exact or candidate.reproducible)


def _resized(data: Data, candidate: Candidate, n: int) -> Candidate:
    """Drop the least sure atoms, or add samples as atoms, to reach the number insisted on."""
    found, errors = len(candidate.sound), candidate.atom_errors
    doubts = 1.0 * ~candidate.sound + (0 if errors is None else errors)
    kept = candidate.with_atoms(np.sort(np.argsort(doubts, kind="stable")[:n]))
    model, extra = kept.model, np.arange(min(found, n), n)
    Y = to_host(data.Y)[:, data.columns]
    A = np.hstack([model.A, draw_atoms(Y, len(extra), np.random.default_rng(0))])
    model = replace(model, A=A, prior=model.prior and model.prior.extended(len(extra)))
    advice = f"The data show {found} atoms, not {n}. Ask for {found} atoms, or for no number."
    if not candidate.passed:
        fault = next(each.advice for each in candidate.findings if not each.passed)
        advice = f"The best fit has {found} atoms, not {n}. In that fit: {fault}"
    count = Finding("count", False, extra, found, advice)
    errors = np.append(
        ~kept.sound if kept.atom_errors is None else kept.atom_errors, np.ones(len(extra))
    )
    return Candidate(model, (count, *kept.findings), kept.merit, errors)


def _praise(model: Model, share: float) -> str:
    if model.prior is None and model.A.shape[1] == 1:
        reason = "The samples lie along one atom, so there is nothing to unmix."
    elif model.prior is None:
        reason = "X is sparse to the precision of the data, and every atom passed verification."
    elif model.prior.is_heavy or model.noise is None:
        reason = "The rows of X are heavy-tailed, and halves of the data give the same atoms."
    else:
        powers = model.prior.rates * model.prior.powers * (1 + 2 * model.prior.tails)
        signal = np.sum(model.A**2 @ powers) / np.sum(model.noise.levels**2)
        reason = (
            f"Every row of X is sparse up to noise {10 * np.log10(signal):.0f} dB below the data."
        )
    if share >= MANY_OUTLIERS:
        reason += (
            f" But {share:.0%} of the columns have no sparse code, and are listed as outliers."
        )
    return reason


def _with_kinds(finding: Finding, X: Array) -> Finding:
    """Add to the advice on rows with no zeros what kind of row each is."""
    rows, advice = finding.atoms, finding.advice
    if finding.name == "zeros" and len(rows):
        kinds = row_kinds(to_host(X[like(rows, X), :KIND_COLUMNS]))
        named = (
            f"{kind} in {listing('row', rows[kinds == kind])}" for kind in KINDS if kind in kinds
        )
        alike = len(rows) == len(X) and len(set(kinds)) == 1
        advice += (
            f" X is {kinds[0]} in every row."
            if alike
            else f" X is {'; '.join(named)} (counting from 1)."
        )
    return replace(finding, advice=advice)


def listing(noun: str, indices: np.ndarray) -> str:
    """Return indices for a reader: counting from 1, and only the first few."""
    more = f" and {len(indices) - LISTED} more" if len(indices) > LISTED else ""
    numbers = ", ".join(str(index + 1) for index in indices[:LISTED])
    return f"{noun}{'s' * (len(indices) > 1)} {numbers}{more}"


def _relative_residual(data: Data, model: Model, X: Array) -> float:
    """Return by what share exact codes miss some of their columns, as the atoms' error does."""
    columns = data.columns[:: 1 + len(data.columns) // 32]
    Y, codes = (to_host(part[:, like(columns, X)]) for part in (data.Y, X))
    misses, lengths = (
        unit_columns(part)[1] for part in (Y - model.offset - model.A @ codes, Y - model.offset)
    )
    return max(float(np.median(misses / lengths.clip(1e-300))), 1e-16)
