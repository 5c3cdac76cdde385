"""Check a file, and many files at once."""

import glob
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from spudref.crosscheck.agreement import check_tolerance
from spudref.crosscheck.judge import judge
from spudref.crosscheck.locate import Names, Run, find_runs
from spudref.crosscheck.report import Report
from spudref.crosscheck.rerun import ENGINES
from spudref.crosscheck.stored import read_run, read_stored
from spudref.errors import InputError
from spudref.io import PathLike
from spudref.parallel import run_jobs
from spudref.recovery import check_method

# Workers take about a second to start, so they start only once the work has proved longer.
SECONDS_BEFORE_WORKERS = 2.0
# The files that a folder stands for: the formats that hold several variables.
WORKSPACE_SUFFIXES = (".mat", ".h5", ".hdf5", ".npz")


def check_file(
    path: PathLike,
    *,
    name: str | None = None,
    A: str | None = None,
    X: str | None = None,
    W: str | None = None,
    trace: str | None = None,
    data: PathLike | None = None,
    transpose: bool = False,
    method: str | None = None,
    precondition: bool | None = None,
    engine: str = "core",
    tolerance: float | None = None,
    time_limit: float | None = None,
) -> Report:
    """Rerun a file's Y, and compare with its A, X or both up to permutation and scale.

    Parameters
    ----------
    path : str or path
        A file in any format that `spudref.load` reads.
    name : str, optional
        The data, as `spudref.load` names it. By default ``Y``, at any depth.
    A, X, W : str, optional
        The stored dictionary, codes and unmixing matrix, looked for beside the data first. Only
        those that are named are compared. By default they are told by their shapes, and every
        other matrix that could be one must be the same answer, its inverse or the data.
    trace : str, optional
        The stored trace, if it is not called ``trace``.
    data : str or path, optional
        Read Y from this file instead.
    transpose : bool
        All the matrices are stored transposed, with samples in rows.
    method : {"auto", "sc", "dc", "proj"}, optional
        By default the stored method, with its options. If none is stored, "auto" for the core
        and "sc" for the literal engine.
    precondition : bool, optional
        For the slides' methods: whiten Y first. By default, as the stored run did.
    engine : {"core", "literal"}
        `spudref.recover`, or the literal port in `matlab_compat.slides`.
    tolerance : float, optional
        The relative error allowed in each atom of A and each row of X. By default 1e-5 or, for
        noisy data, a few times the rerun's own error.
    time_limit : float, optional
        Seconds after which the core's rerun gives up.

    Returns
    -------
    Report

    Raises
    ------
    InputError
        If an option is wrong, the file holds no problem and result that fit each other, or it is
        not clear which to check. `check_files` takes a file of many runs.
    """
    names = Names(name, A, X, W, trace)
    how: dict[str, Any] = {
        "method": method,
        "precondition": precondition,
        "engine": engine,
        "tolerance": tolerance,
        "time_limit": time_limit,
    }
    _check_options(names, **how)
    return judge(read_stored(path, names, data, transpose), **how)


def check_files(
    paths: Iterable[PathLike],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Iterator[Report]:
    """Yield `check_file`'s report on each run of each file, in order. A bad one gets ``error``.

    Parameters
    ----------
    paths : iterable of str or path
        Files, patterns such as ``runs/*.mat``, or folders. A folder stands for the MAT, HDF5 and
        ``.npz`` files in it, at any depth.
    workers : int, optional
        Processes to use. By default one per core, but none for a few small files.
    scheduler : str, optional
        The address of a Dask scheduler. Its workers must see the files at the same paths.
    **options
        Passed to `check_file`.

    Yields
    ------
    Report
    """
    _split_options(**options)
    files = expand(paths, options.get("data"))
    if workers is None and scheduler is None:
        start = time.perf_counter()
        while files and (len(files) == 1 or time.perf_counter() - start < SECONDS_BEFORE_WORKERS):
            yield from _reports(options, files.pop(0))

    # Workers may have another working directory.
    def absolute(path: PathLike) -> str:
        return os.path.abspath(os.path.expanduser(path))

    if options.get("data"):
        options["data"] = absolute(options["data"])
    check, finished, due = partial(_all_reports, options), {}, 0
    for index, reports in run_jobs(
        check, map(absolute, files), workers=workers, scheduler=scheduler
    ):
        finished[index] = [replace(report, file=files[index]) for report in reports]
        while due in finished:
            yield from finished.pop(due)
            due += 1


def expand(paths: Iterable[PathLike], data: PathLike | None = None) -> list[str]:
    """Return the files that folders and patterns stand for, apart from the ``data`` file.

    Windows' shell expands no pattern. One that matches nothing stays, and gets its ``error``.
    """
    files: list[str] = []
    for path in [os.fspath(path) for path in paths]:
        place = os.path.expanduser(path)
        matches = [place] if os.path.exists(place) else sorted(glob.glob(place, recursive=True))
        found = []
        for match in matches:
            if os.path.isdir(match):
                inside = glob.glob(os.path.join(glob.escape(match), "**"), recursive=True)
                found += sorted(f for f in inside if f.lower().endswith(WORKSPACE_SUFFIXES))
            else:
                found.append(match)
        if found != [place]:
            skipped = data and os.path.realpath(os.path.expanduser(data))
            found = [f for f in found if os.path.isfile(f) and os.path.realpath(f) != skipped]
        files += [path] if found in ([], [place]) else dict.fromkeys(found)
    return files


def checks_of(path: PathLike, options: dict[str, Any]) -> list[tuple[Run, Callable[[], Report]]]:
    """Return each run in the file, with a function that checks it under `check_file`'s options."""
    names, where, how = _split_options(**options)

    def check(run: Run) -> Report:
        return judge(read_run(run, names.trace), **how)

    return [(run, partial(check, run)) for run in find_runs(path, names, *where)]


def _reports(options: dict[str, Any], path: str) -> Iterator[Report]:
    def failure(error: Exception, run: Run | None = None) -> Report:
        is_foreseen = isinstance(error, InputError)
        note = str(error) if is_foreseen else f"The check could not finish: {error!r}."
        if isinstance(error, MemoryError):
            note = "Memory ran out: a check needs Y and the results whole. Save fewer columns."
        return Report(path, "error", (note,), data=run.data.name if run and run.data else None)

    # Whatever one file or one run does, the others still get their reports.
    try:
        if not os.path.isfile(place := os.path.expanduser(path)) and (
            os.path.isdir(place) or glob.has_magic(place)
        ):
            raise InputError("No file to check is there. Check the folder or the pattern.")
        checks = checks_of(path, options)
    except Exception as error:
        yield failure(error)
        return
    for run, check in checks:
        try:
            report = replace(check(), dictionaries=None)
        except Exception as error:
            report = failure(error, run)
        yield report


def _all_reports(options: dict[str, Any], path: str) -> list[Report]:
    return list(_reports(options, path))


def _split_options(**how: Any) -> tuple[Names, tuple[PathLike | None, bool], dict[str, Any]]:
    """Check `check_file`'s options, and return the names, where they are, and how to rerun."""
    names = Names(*(how.pop(key, None) for key in ("name", "A", "X", "W", "trace")))
    where = how.pop("data", None), how.pop("transpose", False)
    _check_options(names, **how)
    return names, where, how


def _check_options(
    names: Names,
    method: str | None = None,
    precondition: bool | None = None,
    engine: str = "core",
    tolerance: float | None = None,
    time_limit: float | None = None,
) -> None:
    for given in vars(names).values():
        if given is not None and not (isinstance(given, str) and given.strip()):
            raise InputError(f"Give a variable's name, such as 'exp.D', and not {given!r:.40}.")
    if names.A and names.W:
        raise InputError("--a-var and --w-var both name the dictionary. Give one of them.")
    if tolerance is not None:
        check_tolerance(tolerance)
    if method is not None:
        check_method(method)
    if engine not in ENGINES:
        raise InputError(f"engine must be one of {', '.join(ENGINES)}; got {engine!r}.")
    if engine == "literal" and method == "auto":
        raise InputError("The slides have no auto. Use sc, dc or proj, or the core engine.")
    if time_limit is not None and (engine == "literal" or not time_limit > 0):
        raise InputError("A time limit is a positive number of seconds, for the core engine only.")
