"""Read the samples that a command works on, and record where they came from."""

import argparse
import sys
from typing import Any

from spudref.io import Loaded, load_matrix
from spudref.io.names import printable
from spudref.validation import as_samples


def add_sample_arguments(parser: argparse.ArgumentParser, default: str = "Y") -> None:
    """Add --var and --transpose."""
    parser.add_argument(
        "--var",
        metavar="NAME",
        help="such as exp.Y, 'EEG.data(:,:)' or '[data.trial{:}]' "
        f"(default: {default}, or the only value that could be the data)",
    )
    parser.add_argument("--transpose", action="store_true", help="the file has samples in rows")


def read_samples(arguments: argparse.Namespace) -> tuple[Any, dict[str, Any]]:
    """Return Y, with a sample in each column, and the ``source`` that results record."""
    loaded = load_matrix(arguments.file, arguments.var, lazy=True)
    source = report_source(arguments, loaded)
    Y = as_samples(loaded.value, printable(loaded.name))
    return Y.T if arguments.transpose else Y, source


def report_source(arguments: argparse.Namespace, loaded: Loaded) -> dict[str, Any]:
    """Print the reader's notes, and return the ``source`` that results record."""
    print_notes(loaded)
    return {"file": arguments.file, "variable": loaded.name, "transposed": arguments.transpose}


def print_notes(loaded: Loaded) -> None:
    """Say what the reader left out or fetched, apart from any JSON."""
    for note in loaded.notes:
        print(f"spudref: note: {note}", file=sys.stderr)


def describe_source(source: dict[str, Any]) -> str:
    """Return, for example, ``T(:,2:end) in data.mat, transposed``."""
    turned = ", transposed" if source.get("transposed") else ""
    return printable(f"{source['variable']} in {source['file']}{turned}")
