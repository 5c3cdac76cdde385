"""The best answer that can be given at once, when time has run out."""

import numpy as np

from spudref.arrays import take_columns, to_host
from spudref.solvers.candidate import Candidate, Finding, Kind
from spudref.solvers.model import HIGHEST_RATE, Model, Prior
from spudref.solvers.plans.search import Search
from spudref.solvers.plans.unmixing import UNMIXING_PASSES
from spudref.solvers.refine.likelihood import REPAIR_NOISE
from spudref.solvers.starts.growing import draw_atoms


def best_in_time(search: Search) -> Candidate:
    """Return the best that was judged, or a fit that was nearly done, or a rough unmixing."""
    data, best, model = search.data, search.best, search.likelihood.history.unjudged
    if best and (best.passed or search.kind == Kind.EXACT):
        return best
    if search.at_rank and search.square.any_verified:
        return search.square.candidate()
    if model and model.noise and model.prior and search.kind < Kind.LIKELY:
        sparse = model.prior.rates.mean() < 0.5 and not model.prior.is_heavy
        if sparse and np.median(model.noise.levels) < 2 * REPAIR_NOISE:
            return _untested(data.standard.in_users_units(model, has_offset=True))
    affordable = UNMIXING_PASSES * search.pass_seconds < search.budget.overtime
    if ("unmixing" in vars(search) or affordable) and search.may_unmix:
        search.keep(search.unmixing.first)
    if search.best:
        return search.best
    if model:
        A = data.standard.leave(model.A)
    elif search.at_rank:
        A = search.square.rough_atoms()
    else:
        count = search.n_atoms or search.rank
        A = draw_atoms(to_host(take_columns(data.Y, data.columns[: 2 * count])), count, search.rng)
    # Sparse codes in such rough atoms would mean nothing, and take longer than the limit.
    prior = Prior(*(np.full(A.shape[1], part) for part in (HIGHEST_RATE, 1.0, 1.0)))
    return _untested(Model(A, np.zeros((len(A), 1)), prior=prior))


def _untested(model: Model) -> Candidate:
    failed = np.ones(model.A.shape[1], bool)
    finding = Finding.of_atoms("determined", failed, np.nan, "atoms were not checked in time.")
    return Candidate(model, (finding,), (Kind.POOR,))
