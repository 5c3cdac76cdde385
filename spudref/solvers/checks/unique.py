"""Judge a fit beside the others: is none better, and did its alarms come to nothing?"""

from dataclasses import replace

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Finding
from spudref.solvers.checks.complete import poorly_coded
from spudref.solvers.checks.fits import Judged
from spudref.solvers.checks.noise import could_be_an_atom
from spudref.solvers.checks.reproducible import sines_apart
from spudref.solvers.checks.score import atom_cost, clear_margin
from spudref.solvers.model import FEW_ROWS

# A further atom that seemed to save fewer costs than this may have been lucky, and so may noise
# that seemed less uneven than this.
LUCKY_SAVING, LUCKY_UNEVENNESS = 5, 1.6
# Two fits have the same atoms if they are within this many standard errors, and not if beyond this.
SAME, DIFFERENT = 2, 6
ADVICE = "Other starts lead to other atoms. More samples or less noise would help."


def judge_beside(
    fit: Judged, others: list[Judged], rng: np.random.Generator, budget: Budget
) -> None:
    """Finish the checks on a fit. This may be done again, when there are more of the others."""
    fit.findings.pop("unique", None)
    fit.findings |= fit.dismissed  # a later fit may bear them out
    fit.check_count(rng)
    if "noise" in fit.findings:
        _dismiss_false_alarms(fit, others)
    if not fit.faults and _check_unique(fit, others).passed:
        fit.measure_errors()  # which can show the fit to be murky
    if not fit.faults:
        fit.note(_check_unique(fit, others))
    budget.check()  # or checks that were cut short would count as passed


def _check_unique(fit: Judged, others: list[Judged]) -> Finding:
    """No other fit may be better, or as good with other atoms. A murky one must recur."""
    apart, recurs = 0.0, False
    for other in (each for each in others if len(each.errors) == len(fit.errors)):
        sines = sines_apart(fit.fitted.model.A, [other.fitted.model.A])
        distance = float(np.max(sines / fit.fitted.newton.standard_errors))
        if "needed" not in other.faults and other.score < fit.score + atom_cost(*fit.codes.Z.shape):
            apart = max(apart, distance)
        if other.start != fit.start and other.faults <= {"unique", "complete"}:
            recurs |= distance <= SAME
    failed = (fit.murky and not recurs) or apart > DIFFERENT or _is_outscored(fit, others)
    return Finding.of_whole("unique", failed, apart, ADVICE)


def _is_outscored(fit: Judged, others: list[Judged]) -> bool:
    # Many spare atoms describe outliers more cheaply than a level of noise does.
    lean = [each for each in others if 2 * len(each.findings["needed"].atoms) <= len(each.errors)]
    (m, p), best = fit.codes.Z.shape, min((each.score for each in lean), default=np.inf)
    if m <= FEW_ROWS:  # a further atom that is no mixture can save little there, and yet be true
        larger = [each for each in lean if len(each.errors) > len(fit.errors)]
        if any(
            each.faults <= {"needed"} and each.score < fit.score - atom_cost(m, p)
            for each in larger
        ):
            return True
    return bool(lean) and best < fit.score - clear_margin(m, p)


def _dismiss_false_alarms(fit: Judged, others: list[Judged]) -> None:
    """A call for more atoms, or for correlated noise, is void if trying that did no better."""
    (m, n), complete = fit.codes.A.shape, fit.findings["complete"]
    tries = sum(each.grown for each in (fit, *others) if len(each.errors) == n)
    larger = [other for other in others if len(other.errors) > n]
    better = _is_outscored(fit, larger) or any(
        other.score < fit.score
        and (m <= FEW_ROWS or fit.nearly_square or "needed" not in other.faults)
        for other in larger
    )
    may_be_luck = complete.statistic < (np.inf if fit.long_codes else LUCKY_SAVING)
    if fit.nearly_square and (
        fit.murky or len(poorly_coded(fit.codes)) > 2 + len(fit.codes.sizes) / 400
    ):
        advice = (
            f"{n} atoms are so near the number of rows that noise or outliers could hide more. "
            "Give the number of atoms, if you know it."
        )
        fit.findings["complete"] = replace(complete, advice=advice)
    elif may_be_luck and tries > (fit.long_codes and m <= FEW_ROWS) and not better:
        fit.dismiss("complete")

    coloured = [other for other in others if other.fitted.posterior.noise.correlation is not None]
    slight = fit.findings["noise"].statistic < LUCKY_UNEVENNESS
    if slight and coloured and not _is_outscored(fit, coloured) and not could_be_an_atom(m, n):
        fit.dismiss("noise")
