"""Turn the verdict on exact rows into a candidate, after asking whether an atom is missing."""

import numpy as np

from spudref.arrays import Array, namespace, take_columns, to_host
from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate, Finding, Kind
from spudref.solvers.checks.exact import ties
from spudref.solvers.checks.exact.evidence import EQUAL
from spudref.solvers.checks.exact.verdict import Verdict
from spudref.solvers.checks.exact.zeros import Zeros, spare_zeros_needed
from spudref.solvers.checks.outliers import crowded_size
from spudref.solvers.data.repeats import distinct_columns
from spudref.solvers.data.whitening import Samples
from spudref.solvers.model import Model

NOT_SPARSE = (
    "rows of X are dense: no dictionary was found in which Y is sparse. A transform that makes the "
    "signals sparse may help, or more samples."
)
NO_UNIQUE_ROWS = (
    "rows of X are not determined by their zeros. More samples would help, unless a row has no "
    "zeros at all."
)


def exact_candidate(
    samples: Samples, W: Array, verdict: Verdict, budget: Budget, insisted: bool = False
) -> Candidate:
    """Return the candidate for whitened rows W, of shape (n, n).

    If their number was ``insisted`` on, the columns of a further atom are merely outliers.
    """
    zeros, n = verdict.codes, samples.rank
    A = to_host(samples.basis @ namespace(W).linalg.inv(W))
    rigid = verdict.verified if verdict.rigid is None else verdict.rigid
    # With discrete values, only the missing rows could expose a mixture among the others.
    mixed = rigid & (~verdict.verified | (verdict.discrete and not verdict.exact))
    advice = "rows of X could be mixtures of others that are as sparse. More samples may help."
    coarse = (
        "Y holds too few digits for its condition number, so zeros cannot be told from small "
        "entries. Compute and save it in double precision."
    )
    findings = [
        Finding.of_whole("zeros", n > 1 and not len(zeros.informative), zeros.tolerance, coarse)
        if rigid.any() or verdict.sparse or not len(zeros.informative)
        else Finding.of_atoms("zeros", ~rigid, zeros.tolerance, NOT_SPARSE),
        Finding.of_atoms("determined", ~rigid, rigid.mean(), NO_UNIQUE_ROWS),
        Finding.of_atoms("mixtures", mixed, len(verdict.swaps), advice),
    ]
    if verdict.exact and not insisted:
        shared = _shared_ratios(zeros, budget)
        advice = (
            'The densest columns share a further atom. It takes method "auto", and more samples.'
        )
        findings.append(Finding.of_whole("complete", shared > 1, shared, advice))
    sparse = verdict.sparse or verdict.verified.mean() > 0.5
    model = Model(A, samples.offset, precision=samples.precision)
    merit = Kind.EXACT if sparse else Kind.REPRESENTATION, verdict.verified.sum(), -verdict.nonzeros
    return Candidate(model, tuple(findings), merit, None, zeros.X, zeros.column_counts)


def _shared_ratios(zeros: Zeros, budget: Budget) -> float:
    """Return how often a ratio recurs in the columns with no zeros, over what chance allows.

    A further atom has a dense code. Wherever it is used, two rows that are otherwise zero have
    that code's ratio.
    """
    n, counts = len(zeros.X), zeros.column_counts[zeros.informative]
    dense, rest = zeros.informative[counts == n][:500], zeros.informative[counts < n][:500]
    if n == 1 or len(dense) < 3:
        return 0.0
    X, window = to_host(take_columns(zeros.X, dense)), max(EQUAL, zeros.tolerance)
    if n > 2:
        X = X[:, distinct_columns(X, window, np.random.default_rng(0))[0]]
    else:  # there, samples of one atom are all the evidence, and only copies count once
        X = X[:, np.unique(np.abs(X[0]), return_index=True)[1]]
    rows = np.arange(min(n - 1, 16))
    commonest = ties.commonest_ratios(X, rows, rows + 1, window, budget)[0].max()
    shared = commonest / (spare_zeros_needed(X.shape[1], window) + 1)
    if shared > 1 and crowded_size(np.bincount(zeros.column_counts, minlength=n + 1)) > n:
        others = to_host(take_columns(zeros.X, rest))
        if any(
            ties.agreements(
                others[:, distinct_columns(others, window, np.random.default_rng(0))[0]]
                if n > 2
                else others,
                window,
            )
        ):
            return 0.0  # discrete values share ratios anyway
    return float(shared)
