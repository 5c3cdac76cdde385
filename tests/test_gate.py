"""A quick, seeded part of the gate. `python -m tests.benchmarks.gate` runs it all afresh."""

import numpy as np
import pytest

import spudref
from tests.gate import planting
from tests.gate.families import draw
from tests.gate.problem import outcome

SEEDS = range(3)
# The least share of each group that must be resolved, so that refusing everything fails.
GROUPS = {
    "ordinary": (
        1.0,
        "varied: plain",
        "varied: an offset",
        "varied: an offset, no noise",
        "varied: mean removed, positive values",
        "varied: units 1e6 apart",
        "varied: unsigned 12-bit samples",
        "varied: half as many atoms as rows",
        "varied: copied columns",
        "varied: hardly any noise",
        "noisy: 20 dB",
        "noisy: 100 dB",
        "noisy: 0/1 values",
        "noisy: 200 by 5, 400 samples",
        "over: plain",
        "over: plain, 30 dB",
        "over: k = 1",
        "single: 30 by 10, an offset",
    ),
    "awkward": (
        0.85,
        "varied: noise 30 times apart",
        "varied: noise shared by neighbours",
        "varied: columns of unit length",
        "varied: correlated values",
        "varied: supports in groups",
        "varied: two close atoms",
        "varied: an atom that moves halfway",
        "varied: one weak atom",
        "varied: 2 to 5 rows, more atoms",
        "noisy: theta 0.5",
        "noisy: Cauchy values",
        "noisy: heavy tails",
        "noisy: bursts",
        "noisy: 10 by 12",
        "over: 0/1, 30 dB",
        "over: 3 by 4",
        "single: 50 by 9, positive",
        "single: 12 atoms, 20% outliers",
    ),
    "misleading": (
        0.4,
        "varied: atoms around one vector",
        "varied: saturated",
        "varied: clipped",
        "varied: one rare atom",
        "varied: gains a decade apart, 16 by 32",
        "varied: 80% silent columns",
        "varied: supports overlap by 90%",
        "varied: 3 to 6 atoms, 0/1",
        "varied: bumps in time",
    ),
}
HOPELESS = (
    "noisy: dense X, uneven columns",
    "noisy: one dense row",
    "noisy: 60 samples",
    "over: two tied rows, 30 dB",
    "over: a dense row",
    "over: 4 by 6, ±1",
)


@pytest.mark.parametrize("group", GROUPS)
def test_no_claim_is_wrong_and_enough_are_made(group):
    floor, *names = GROUPS[group]
    problems = {(name, seed): draw(name, seed) for name in names for seed in SEEDS}
    outcomes = {key: outcome(problem, problem.solve()) for key, problem in problems.items()}
    assert not [key for key, kind in outcomes.items() if "wrong" in kind]
    unresolved = [key for key, kind in outcomes.items() if kind == "unresolved"]
    assert len(unresolved) <= (1 - floor) * len(outcomes), unresolved


@pytest.mark.parametrize("name", HOPELESS)
def test_a_problem_with_no_determined_answer_says_why(name):
    problem = draw(name, 0)
    result = problem.solve()
    assert result.status == "unresolved"
    assert np.isnan(result.error_estimate)
    assert result.reason in [finding.advice for finding in result.findings if not finding.passed]
    assert np.isfinite(result.A @ result.X).all()
    assert result.atom_errors.shape == result.verified.shape == (len(result.X),)


class TestTheDefinitionOfWrong:
    @pytest.fixture
    def problem(self):
        return planting.plant(np.random.default_rng(0), 8, 600, snr_db=30)

    def claim(self, problem, A, X, status="approximate"):
        from types import SimpleNamespace

        return outcome(problem, SimpleNamespace(A=A, X=X, status=status, error_estimate=0.005))

    def test_the_truth_is_right(self, problem):
        assert self.claim(problem, problem.A, problem.X) == "approximate"

    def test_an_error_beyond_the_estimate(self, problem):
        assert self.claim(problem, problem.A + 0.02, problem.X) == "wrong approximate"

    def test_a_missing_atom(self, problem):
        assert self.claim(problem, problem.A[:, 1:], problem.X[1:]) == "wrong approximate"

    def test_exact_with_noise_or_with_a_denser_x(self, problem):
        assert self.claim(problem, problem.A, problem.X, "exact") == "wrong exact"
        problem.Y, A = problem.A @ problem.X, problem.A + np.roll(problem.A, 1, axis=1) / 2
        assert self.claim(problem, problem.A, problem.X, "exact") == "exact"
        assert self.claim(problem, A, spudref.encode(A, problem.Y), "exact") == "wrong exact"


def test_long_codes_that_raised_an_alarm_need_a_second_start():
    problem = draw("noisy: dense X, uneven columns", 953153932)
    assert outcome(problem, problem.solve()) == "unresolved"
