"""Options that several commands share."""

import argparse
import json
import os
import signal
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from spudref.errors import InputError

if TYPE_CHECKING:
    from spudref.io import Draft


def add_parallel_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --workers and --scheduler, the arguments of `run_jobs`."""
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        *("-j", "--workers", "--jobs"),
        dest="jobs",
        type=int,
        metavar="N",
        help="processes to use (default: one per core)",
    )
    where.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on the Dask cluster with this scheduler, such as tcp://127.0.0.1:8786",
    )


def add_output_arguments(
    parser: argparse.ArgumentParser, purpose: str, required: bool = False
) -> None:
    """Add -o, --format and --force, the arguments of `spudref.save`."""
    from spudref.io import FORMATS

    parser.add_argument("-o", "--output", metavar="FILE", required=required, help=purpose)
    parser.add_argument("--format", choices=FORMATS, help="default: v7, or hdf5 for a .h5 name")
    parser.add_argument("--force", action="store_true", help="replace existing files")


def check_outputs(
    inputs: list[str], *, output: str | None = None, plot: str | None = None, force: bool
) -> None:
    """Refuse an -o or --plot that cannot be written, before the work and not after it."""
    from spudref.io import check_output

    outputs = [path for path in (output, plot) if path is not None]
    if force and not outputs:
        raise InputError("--force is for a file that this writes. Name one, or leave it out.")
    if len(set(map(_identity, outputs)) - set(map(_identity, inputs))) < len(outputs):
        raise InputError("An output would replace the input or the other output. Rename it.")
    if output is not None:
        check_output(output, force)
    if plot is not None:
        from spudref.figures import check_plot_path

        check_plot_path(plot, force)


def output_draft(arguments: argparse.Namespace) -> "AbstractContextManager[Draft | None]":
    """Return the draft of the file that -o names, if any."""
    from spudref.io import Draft

    if arguments.output is None:
        return nullcontext()
    draft = Draft(arguments.output, arguments.format, arguments.force)
    if threading.current_thread() is threading.main_thread():
        # A job's scheduler ends it with SIGTERM, which would leave a large draft behind.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        draft.callback(signal.signal, signal.SIGTERM, before or signal.SIG_DFL)
    return draft


def _identity(path: str) -> object:
    """Return what is equal for two names of one file. macOS and Windows ignore case in names."""
    path = os.path.realpath(os.path.expanduser(path))
    try:
        found = os.stat(path)
    except OSError:
        return path.casefold()
    return found.st_dev, found.st_ino


def print_json(value: object) -> None:
    """Print strict JSON, which has null where Python would write NaN or Infinity."""
    print(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=2))
