"""Carry a fit of the likelihood on through further columns, touching each once.

Each run of columns gives one Newton step, by its own slope and the curvature of all so far. That
ends as near the true atoms as a fit to them all would.
"""

from dataclasses import replace

import numpy as np

from spudref.arrays import column_lengths, to_host, unit_columns
from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate
from spudref.solvers.data import Data
from spudref.solvers.data.columns import Columns
from spudref.solvers.data.standard import WILD
from spudref.solvers.model import Model, Noise
from spudref.solvers.refine.likelihood import FINEST_SINGLE
from spudref.solvers.refine.newton import Newton
from spudref.solvers.refine.sweeping import Sweep
from spudref.threads import own_threads

# A run has this many times the sample's columns, and all the runs at most this many times.
RUN, ALL_RUNS = 4, 256
# X has settled after this many passes.
WARMING = 5


@own_threads()
def refined(candidate: Candidate, data: Data, columns: Columns, budget: Budget) -> Candidate:
    """Return a candidate that passed on the sample `data`, with the atoms of many more columns."""
    model, sample, errors = candidate.model, to_host(data.Y), candidate.atom_errors
    assert model.noise and errors is not None and data.chosen is not None  # noqa: PT018
    if data.standard.is_rescaled or data.standard.Y.shape[1] < 0.9 * len(data.columns):
        return candidate  # then its noise grows with a column, or columns repeat
    q, levels = sample.shape[1], model.noise.levels[:, None]
    usual = float(np.median(column_lengths((sample - model.offset) / levels)[data.columns]))
    level = max(len(sample) ** 0.5 / usual, 1e-300)
    units, dtype = levels / level, np.float32 if level > FINEST_SINGLE else float
    noise = Noise(np.full(len(sample), level), model.noise.correlation)
    inside = Model(model.A / units, 0 * units, noise, model.prior)
    inside = inside.divided(unit_columns(inside.A)[1])

    def swept(Y: np.ndarray, fresh: np.ndarray | bool = True) -> Sweep:
        Z = (Y - model.offset) / units
        kept = fresh & Y.any(axis=0) & (np.abs(Z).max(axis=0) < WILD)
        return Sweep.begin(inside, Z.astype(dtype).compress(kept, axis=1), budget, None, WARMING)

    total = (sweep := swept(sample)).sums
    newton = first = Newton(sweep.filter, total)
    reserve = 0.75 * budget.left  # for the pass over all the columns, and a look at its outliers
    budget.begin("refining", min(columns.Y.shape[1], ALL_RUNS * q))
    for Y, numbers in columns.runs(RUN * q, ALL_RUNS * q):
        if not budget.step(len(numbers)) or budget.left < reserve:
            break
        fresh = ~np.isin(numbers, data.chosen)
        if np.count_nonzero(fresh & Y.any(axis=0)) < q / 8:
            continue
        sweep = swept(Y, fresh)
        if not np.isfinite(sweep.sums.usage.sum()):
            continue
        total.gradient, total.passed_spread = 0 * total.gradient, 0 * total.passed_spread
        total.add(sweep.sums)
        newton = Newton(sweep.filter, total)
        offset = inside.offset + newton.step[:, -1:] * model.offset.any()
        inside = replace(inside, A=inside.A + newton.step[:, :-1], offset=offset)
        inside = inside.divided(unit_columns(inside.A)[1])

    before, after = (each.errors(lambda moves: units * moves) for each in (first, newton))
    errors = np.sqrt(np.maximum(errors**2 - before**2, 0) + np.minimum(after, errors) ** 2)
    offset = model.offset + units * inside.offset
    model = replace(model, A=units * inside.A, offset=offset, prior=inside.prior)
    return replace(candidate, model=model, atom_errors=errors)
