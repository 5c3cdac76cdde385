"""Every family of the gate, by name. Each takes an rng and returns a Problem."""

import zlib
from functools import partial

import numpy as np

from tests.gate import clean, voices
from tests.gate import planting as change
from tests.gate.planting import plant

# On top of 20 atoms, p = 1200, theta = 0.15 and 40 dB.
NOISY = {
    "20 dB": {"snr_db": 20},
    "60 dB": {"snr_db": 60},
    "100 dB": {"snr_db": 100},
    "12 dB": {"snr_db": 12},
    "7 dB": {"snr_db": 7},
    "0 dB": {"snr_db": 0},
    "one nonzero a column": {"n": 10, "p": 461, "k": 1},
    "6 nonzeros in 10": {"n": 10, "p": 461, "k": 6},
    "theta 0.05": {"theta": 0.05},
    "theta 0.5": {"theta": 0.5},
    "theta 0.8": {"theta": 0.8},
    "300 samples": {"p": 300, "snr_db": 30},
    "150 samples": {"p": 150, "snr_db": 30},
    "60 samples": {"p": 60},
    "24 samples": {"p": 24},
    "theta 0.5, 300 samples, 25 dB": {"theta": 0.5, "p": 300, "snr_db": 25},
    "theta 0.7, 300 samples, no noise": {"theta": 0.7, "p": 300, "snr_db": None},
    "±1 values": {"values": "rademacher"},
    "0/1 values": {"values": "binary"},
    "±1 values, theta 0.35": {"values": "rademacher", "theta": 0.35},
    "0/1 values, theta 0.35": {"values": "binary", "theta": 0.35},
    "Cauchy values": {"values": "cauchy", "snr_db": 60},
    "condition number 100": {"atoms": change.with_condition(100), "snr_db": 30},
    "condition number 1000": {"atoms": change.with_condition(1000)},
    "1% outliers": {"then": change.with_outliers(100, 10)},
    "20% outliers": {"then": change.with_outliers(5, 3)},
    "coloured noise": {"noise": change.coloured, "snr_db": 20},
    "row scales 1 to 30": {"codes": change.uneven_rows, "snr_db": 50},
    "row scales 1 to 30, 30 dB": {"codes": change.uneven_rows, "snr_db": 30},
    "row densities 0.01 to 0.5": {"codes": change.uneven_rates, "theta": 1, "snr_db": 30},
    "uneven column scales": {"codes": change.uneven_columns},
    "bursts": {"codes": change.in_bursts, "theta": 1},
    "heavy tails": {"n": 6, "p": 3000, "codes": change.heavy_tails, "theta": 1, "snr_db": None},
    "40 by 10": {"n": 10, "rows": 40, "snr_db": 20},
    "200 by 5, 400 samples": {"n": 5, "rows": 200, "p": 400, "snr_db": 20},
    "21 by 20": {"rows": 21},
    "20 by 10, unequal sensors": {"n": 10, "rows": 20, "noise": change.unequal_sensors(3)},
    "dense X": {"theta": 1},
    "dense X, uneven columns": {"n": 10, "theta": 1, "codes": change.uneven_columns},
    "dense X, silent columns": {"n": 10, "theta": 1, "codes": change.silent_columns},
    "one dense row": {"codes": change.one_dense_row},
    "10 by 12": {"n": 12, "rows": 10, "theta": 0.1},
}
# On top of 12 by 24, k = 2 and p = 600, with the number of atoms given. Each runs at 30 dB too.
OVERCOMPLETE = {
    "plain": {},
    "k = 1": {"k": 1},
    "k = 4": {"k": 4},
    "k = 6": {"k": 6},
    "dense": {"k": 24},
    "Bernoulli 0.03": {"k": None, "theta": 0.03},
    "Bernoulli 0.12": {"k": None, "theta": 0.12},
    "±1": {"values": "rademacher"},
    "0/1": {"values": "binary"},
    "Cauchy": {"values": "cauchy"},
    "p = 60": {"p": 60},
    "p = 150": {"p": 150},
    "p = 150, ±1": {"p": 150, "values": "rademacher"},
    "repeated columns": {"codes": change.repeated_columns},
    "a dense row": {"codes": change.one_dense_row},
    "two tied rows": {"codes": change.overlapping_rows(1)},
    "a rare atom": {"codes": change.rare_atom(1, 7)},
    "two close atoms": {"atoms": change.two_close_atoms},
    "20% outliers": {"then": change.with_outliers(5, 7)},
    "one atom too few": {"ask": -1},
    "one too few, ±1": {"ask": -1, "values": "rademacher"},
    "one atom too many": {"ask": 1},
    "six too many, 0/1": {"ask": 6, "values": "binary"},
    "square, asked for more": {"n": 12, "ask": 4},
    "2 by 3, Bernoulli 0.2": {"rows": 2, "n": 3, "k": None, "theta": 0.2},
    "3 by 4": {"rows": 3, "n": 4},
    "4 by 6, ±1": {"rows": 4, "n": 6, "values": "rademacher"},
    "3 by 4, 0/1": {"rows": 3, "n": 4, "values": "binary"},
    "6 by 10, ±1, k = 3": {"rows": 6, "n": 10, "k": 3, "values": "rademacher"},
    "6 by 10, one too few": {"rows": 6, "n": 10, "ask": -1},
}
OVERCOMPLETE |= {f"{name}, 30 dB": case | {"snr_db": 30} for name, case in OVERCOMPLETE.items()}
OVERCOMPLETE |= {f"plain, {snr_db} dB": {"snr_db": snr_db} for snr_db in (5, 10, 15, 80)}
UNEVEN = {"codes": change.uneven_gains, "p": 1500, "snr_db": 20}
# On top of `ordinary`.
VARIED = {
    "plain": {},
    "an offset": {"then": change.add_offset},
    "an offset, no noise": {"then": change.add_offset, "snr_db": None},
    "mean removed": {"then": change.remove_mean},
    "mean removed, no noise": {"then": change.remove_mean, "snr_db": None},
    "mean removed, positive values": {"then": change.remove_mean, "values": "positive"},
    "units 1e6 apart": {"then": change.change_units},
    "unsigned 12-bit samples": {"then": change.digitise(12), "snr_db": None},
    "unsigned 6-bit samples": {"then": change.digitise(6), "snr_db": None},
    "hardly any noise": {"noise": change.quieter},
    "noise 30 times apart": {"noise": change.unequal_sensors(30), "snr_db": 40},
    "noise shared by neighbours": {"noise": change.shared_by_neighbours},
    "noise smooth in time": {"noise": change.smooth_in_time},
    "impulsive noise": {"noise": change.impulsive},
    "atoms around one vector": {"atoms": change.around_one_vector, "n": 12, "snr_db": 20},
    "two close atoms": {"atoms": change.two_close_atoms},
    "twice as many atoms as rows": {"excess": 2},
    "half as many atoms as rows": {"excess": 0.5},
    "gains a decade apart, 16 by 32": UNEVEN | {"n": 32, "rows": 16, "theta": 0.08},
    "gains a decade apart, 16 by 19": UNEVEN | {"n": 19, "rows": 16, "theta": 0.1},
    "gains a decade apart, 24 by 12": UNEVEN | {"n": 12, "rows": 24, "snr_db": 12},
    "one weak atom": {"codes": change.one_weak_atom},
    "one weak atom, tall": {"codes": change.one_weak_atom, "excess": 0.5},
    "one rare atom": {"codes": change.rare_atom(5, 40)},
    "an atom that moves halfway": {"then": change.move_an_atom_halfway},
    "saturated": {"then": change.saturate},
    "clipped": {"then": change.clip},
    "bumps in time": {"codes": change.in_bumps},
    "supports in groups": {"codes": change.in_groups},
    "Laplace rows": {"codes": change.laplace_rows},
    "copied columns": {"then": change.copy_columns},
    "2 to 4 atoms": {"atoms_between": (2, 4)},
    "3 to 6 atoms, ±1": {"atoms_between": (3, 6), "values": "rademacher"},
    "3 to 6 atoms, 0/1": {"atoms_between": (3, 6), "values": "binary"},
    "2 to 5 rows, more atoms": {"atoms_between": (3, 7), "excess": 1.5},
    "columns of unit length": {"then": change.scale_columns},
    "80% silent columns": {"codes": change.silent_columns},
    "supports overlap by 90%": {"codes": change.overlapping_rows(0.9)},
    "correlated values": {"codes": change.correlated_values},
}
# With no number of atoms, unless `ask` says so.
SINGLE = {
    "50 by 9, positive": {
        **{"rows": 50, "n": 9, "p": 1000, "k": 3, "snr_db": 50},
        **{"atoms": change.uniform_atoms, "values": "positive"},
    },
    "12 atoms, 20% outliers": {
        **{"n": 12, "p": 900, "k": 2, "snr_db": 40},
        "then": change.with_outliers(5, 3),
    },
    "20 by 50": {"rows": 20, "n": 50, "p": 1500, "k": 3},
    "20 by 50, 20 dB": {"rows": 20, "n": 50, "p": 1500, "k": 3, "snr_db": 20},
    "32 by 64": {"rows": 32, "n": 64, "p": 4000, "k": 4},
    "32 by 64, 20 dB": {"rows": 32, "n": 64, "p": 4000, "k": 4, "snr_db": 20},
    "20 atoms, 5 ones a column": {"n": 20, "p": 400, "k": 5, "values": "binary"},
    "20 atoms, 0/1, an offset": {
        **{"n": 20, "p": 400, "theta": 0.25, "values": "binary"},
        "then": change.add_offset,
    },
    "12 by 24, an offset": {"rows": 12, "n": 24, "p": 600, "k": 2, "then": change.add_offset},
    "30 by 10, an offset": {"rows": 30, "n": 10, "p": 400, "k": 2, "then": change.add_offset},
}
# On top of 8 atoms, p = 100,000 and 30 dB: so many columns that the search sees only a sample.
LONG = {
    "plain": {},
    "an offset, no noise": {"then": change.add_offset, "snr_db": None},
    "a brief atom": {"codes": change.brief_atom, "n": 9},
    "a brief atom, no noise": {"codes": change.brief_atom, "n": 9, "snr_db": None},
    "a brief atom, tall": {"codes": change.brief_atom, "rows": 12},
    "a brief atom, tall, no noise": {"codes": change.brief_atom, "rows": 12, "snr_db": None},
    "a few outliers": {"then": change.with_outliers(5001, 5)},
    "saturated": {"then": change.saturate},
}


def ordinary(rng, atoms_between=(6, 16), excess=1, **options):
    """Plant 6 to 16 atoms, with p = 600 or 2000, theta = 0.1 to 0.25 and 20 to 40 dB."""
    n = options.pop("n", None) or int(rng.integers(atoms_between[0], atoms_between[1] + 1))
    usual = {"p": int(rng.choice([600, 2000])), "theta": rng.uniform(0.1, 0.25)}
    usual |= {"snr_db": rng.uniform(20, 40), "rows": int(n / excess + 0.5)}
    return plant(rng, n, **usual | options)


def _each(draw, usual, cases):
    return {name: partial(draw, **usual | case) for name, case in cases.items()}


def all_families(shared_data=None):
    """Return {"group: name": family}. The voices need the folder of third-party data."""
    groups = {
        "clean": clean.FAMILIES,
        "noisy": _each(plant, {"n": 20, "p": 1200, "snr_db": 40}, NOISY),
        "over": _each(plant, {"rows": 12, "n": 24, "p": 600, "k": 2, "ask": 0}, OVERCOMPLETE),
        "varied": _each(ordinary, {}, VARIED),
        "single": _each(plant, {}, SINGLE),
        "long": _each(plant, {"n": 8, "rows": 8, "p": 100_000, "snr_db": 30}, LONG),
        "voices": voices.families(shared_data) if shared_data else {},
    }
    return {
        f"{group}: {name}": family
        for group, families in groups.items()
        for name, family in families.items()
    }


def draw(name, seed, shared_data=None):
    """Return one problem of the named family."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    return all_families(shared_data)[name](rng)
