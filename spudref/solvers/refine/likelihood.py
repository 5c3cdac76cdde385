"""Maximise the model's likelihood: alternate a pass over X with a step on everything else."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spudref.arrays import to_host
from spudref.solvers.budget import Budget
from spudref.solvers.coding.propagation import Filter, Guess, Posterior
from spudref.solvers.model import Model, Noise
from spudref.solvers.refine.newton import Newton
from spudref.solvers.refine.sweeping import Sums, Sweep
from spudref.threads import own_threads

# Sparse data needs about 6 sweeps at 20 dB, and 3 more for each further 20 dB.
MOST_SWEEPS = 60
# The curvature is approximate, so a full step can overshoot. No atom turns further than this.
STEP, LONGEST_STEP = 0.8, 0.3
# A fit has settled when its step is this share of the standard error, and the noise's is this.
SETTLED_STEP, SETTLED_NOISE = 0.2, 0.03
# It is as settled as it will be when this many sweeps shrink neither to this share.
PATIENCE, PROGRESS = 6, 0.7
# Error in A acts as noise. Were the variance to fall faster than this, X would absorb that error.
FASTEST_FALL = 0.2
# The error that atoms are allowed at first, and the least and most of it that a sweep keeps.
FIRST_SLACK, SLACK_KEPT = 0.15, (0.4, 0.85)
# Atoms whose standard errors exceed this are held by nothing.
LOST = 0.5
# Dense rows with such tails have zeros only if this many times as many entries lie within two
# blurs of zero as in the next two.
SLIGHT_TAILS, LEAST_STEP = 0.05, 3.5
# Repaired atoms are rough, and need this much noise to move.
REPAIR_NOISE = 0.05
# Below this level of noise, float32's rounding would add to it.
FINEST_SINGLE = 2e-5


@dataclass(frozen=True, eq=False)
class Fitted:
    """Where a fit ended. It is `settled` unless it was stopped while still gaining."""

    sweep: Sweep
    newton: Newton
    settled: bool
    floor: float

    @property
    def model(self) -> Model:
        """The fitted model."""
        return self.sweep.filter.model

    @cached_property
    def posterior(self) -> Posterior:
        """Of all the columns, on the host."""
        return self.sweep.whole()

    @cached_property
    def smooth(self) -> bool:
        """Whether its rows are mostly small rather than mostly zero, and so set no noise level."""
        return self.sweep.filter.prior.is_heavy or _tapers(self.sweep.first)

    @property
    def noiseless(self) -> bool:
        """Whether the noise has fallen to the floor, with zeros in X and not just heavy tails."""
        noise, prior = self.sweep.filter.noise, self.sweep.filter.prior
        return bool(np.median(noise.levels) < 2 * self.floor and np.median(prior.rates) < 0.95)


@own_threads()
def fit(
    model: Model,
    Y: np.ndarray,
    floor: float,
    budget: Budget,
    guess: tuple[Guess, np.ndarray] | None = None,
    sweeps: int = MOST_SWEEPS,
) -> Fitted:
    """Climb from a model with unit atoms, and too much noise rather than too little.

    Parameters
    ----------
    model : Model
    Y : ndarray of shape (m, p)
        With rows of about unit size.
    floor : float
        The least level of noise. The fit ends there, since the data may be exact.
    budget : Budget
    guess : (Guess, ndarray), optional
        With its doubt. From a fit that has settled, whose atoms are then trusted from the start.
    sweeps : int
    """
    Y = Y.astype(np.float32 if floor >= FINEST_SINGLE else float, copy=False)
    n, fresh = model.A.shape[1], guess is None
    slack, mark = np.full(n, FIRST_SLACK * fresh), np.full(2, np.inf)
    before, gain = np.zeros((len(Y), n + 1)), np.ones(n + 1)
    budget.begin("fitting", sweeps)
    # Until X has settled a little, its errors would mislead the atoms.
    sweep = Sweep.begin(model, Y, budget, guess, warming=2 * fresh)
    for count in range(1, sweeps + 1):
        now, sums = sweep.filter, sweep.sums
        model, newton = now.model, Newton(now, sums)
        noise, noise_unrest = _next_noise(now, sums, floor)
        moves = np.linalg.norm(newton.step, axis=0)
        errors = np.append(newton.standard_errors, newton.offset_error)
        pace = now.prior.pace
        settled = (
            noise_unrest < pace * SETTLED_NOISE
            and np.mean((moves / errors) ** 2) < (pace * SETTLED_STEP) ** 2
        )
        settled |= now.noise.levels.max() <= floor
        if count % PATIENCE == 0 and not settled:
            state = np.array([np.median(noise.levels) ** 4, np.linalg.norm(moves)])
            settled, mark = bool(np.all(state > PROGRESS * mark)), state
        # While the noise falls, the atoms' errors can look like heavy tails for a time.
        heavy = count > 2 * PATIENCE and now.prior.is_heavy
        hopeless = count > PATIENCE and (
            np.median(errors) > LOST or (fresh and (heavy or _tapers(sweep.first)))
        )
        if settled or hopeless or count == sweeps or not budget.step():
            break

        step = newton.step * (STEP * LONGEST_STEP / np.maximum(STEP * moves, LONGEST_STEP))
        # An atom that lags behind the noise would be locked in by X, so the noise waits for it.
        lag = np.minimum(moves[moves > errors].max(initial=0), now.noise.levels)
        noise = replace(noise, levels=np.maximum(noise.levels, lag))
        turn = (step * before).sum(axis=0) / (
            np.hypot.reduce(step) * np.hypot.reduce(before) + 1e-300
        )
        gain = np.minimum(gain * np.where(turn < -0.3, 1 + turn / 2, 1.3), 1)  # damps a seesaw
        before, step = step, gain * step
        # A loud column shows its atoms' errors as noise. Unless it is told so, X locks them in.
        slack = np.clip(2 * newton.remaining, SLACK_KEPT[0] * slack, SLACK_KEPT[1] * slack)
        slack_noise = slack**2 * (noise.whiten(model.A) ** 2).mean(axis=0)

        A = model.A + step[:, :n]
        lengths = np.linalg.norm(A, axis=0)
        model = Model(A, model.offset + step[:, n:], noise, sweep.next_prior()).divided(lengths)
        following = sweep.then(model, lengths, slack_noise)
        if not np.isfinite(following.sums.coupling.sum() + following.sums.usage.sum()):
            break  # it has diverged, as it can far from any true atoms, and so ends unsettled
        sweep = following
    return Fitted(sweep, newton, bool(settled), floor)


def _tapers(posterior: Posterior) -> bool:
    """Return whether the rows fall away smoothly from zero into tails, as Laplace's do."""
    prior, X = posterior.prior, posterior.X
    if np.median(prior.rates) < 0.5 or np.median(prior.tails) < SLIGHT_TAILS:
        return False
    deviations = to_host(X.view**2 / X.blur)
    within, near = (np.mean(deviations < limit**2, axis=1) for limit in (2, 4))
    return bool(np.median(within - LEAST_STEP * (near - within)) < 0)


def residual_covariance(axes: np.ndarray, sums: Sums, scatter: np.ndarray) -> np.ndarray:
    """Return the covariance that the residual's `scatter` shows: by the model, the identity."""
    passed = np.maximum(sums.passed / sums.weight, 1e-30)
    undo = np.eye(len(axes)) + (axes * (passed**-0.5 - 1)) @ axes.T
    return undo @ scatter @ undo / sums.weight


def _next_noise(filter: Filter, sums: Sums, floor: float) -> tuple[Noise, float]:
    """Return the noise that the residual shows, and by what share its variance has moved."""
    noise, squares = filter.noise, filter.axes**2
    if noise.correlation is not None:
        changes, axes = np.linalg.eigh(residual_covariance(filter.axes, sums, sums.scatter))
        changes = changes.clip(FASTEST_FALL, 1 / FASTEST_FALL)
        root = noise.colour(axes * np.sqrt(changes))
        ridge = floor**2 + 1e-4 * noise.levels**2  # keeps the correlation invertible
        return Noise.of(root @ root.T + np.diag(ridge)), float(np.median(np.abs(np.log(changes))))
    expected = np.maximum(1 - squares.sum(axis=1), 0) * sums.weight + squares @ sums.passed + 1e-30
    changes = (sums.scatter / expected).clip(FASTEST_FALL, 1 / FASTEST_FALL)
    levels = np.maximum(noise.levels * np.sqrt(changes), floor)
    unrest = 2 * np.abs(np.log(levels / noise.levels)) @ expected / expected.sum()
    return Noise(levels), float(unrest)
