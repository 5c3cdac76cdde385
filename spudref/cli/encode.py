"""``spudref encode``: the sparse codes of new samples, with a saved result or any dictionary."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from spudref.cli.options import add_output_arguments, check_outputs, output_draft, print_json
from spudref.cli.samples import add_sample_arguments, describe_source, print_notes, read_samples
from spudref.errors import InputError
from spudref.io import check_format, inspect, load_matrix
from spudref.lazy import LazyMatrix
from spudref.result import Result
from spudref.result.encoding import encode
from spudref.validation import as_matrix
from spudref.version import __version__

# Dictionaries are seldom wider than this, and samples seldom narrower.
MOST_ATOMS_PER_ROW = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add = parser.add_argument
    add("dictionary", help="a result that spudref saved, or any file with a dictionary")
    add("file", help="a file with the new samples")
    add("--a-var", metavar="NAME", help="the dictionary (default: A, or the only matrix)")
    add_sample_arguments(parser)
    add("--max-nonzeros", type=int, metavar="K", help="the most atoms in a code (default: any)")
    add(
        "--noise-level",
        type=float,
        metavar="S",
        help="the standard deviation of the noise in an entry (default: the result's, or none)",
    )
    add_output_arguments(parser, "write X and info here")
    add("--json", action="store_true", help="print info as JSON")


def run(arguments: argparse.Namespace) -> int:
    """Encode the samples."""
    check_format(arguments.output, arguments.format)
    files = [arguments.dictionary, arguments.file]
    check_outputs(files, output=arguments.output, force=arguments.force)
    coder, dictionary = _read_dictionary(arguments.dictionary, arguments.a_var)
    Y, source = read_samples(arguments)
    options = {"max_nonzeros": arguments.max_nonzeros, "noise_level": arguments.noise_level}
    X = coder(Y, **options)
    n, p = X.shape
    with output_draft(arguments) as draft:
        if isinstance(X, LazyMatrix):
            nonzeros = X.copy_to(draft and draft.matrix("X", X.shape))
        else:
            nonzeros = int(np.count_nonzero(X != 0))
        info = {
            "version": __version__,
            "dictionary": dictionary,
            "source": source,
            "options": options,
            "nonzeros_per_column": nonzeros / p,
        }
        if draft:
            draft.finish({"X": X, "info": info})
    if arguments.json:
        print_json({"X_shape": X.shape, **info})
        return 0
    verdict = f", saved as {dictionary['status']}" if dictionary["status"] else ""
    print(f"A         {describe_source(dictionary)}{verdict}")
    print(f"Y         {describe_source(source)}")
    print(f"X         {n} by {p}, {info['nonzeros_per_column']:.3g} nonzeros per column")
    print(f"Saved     {arguments.output or 'nothing; give -o FILE to keep X'}")
    return 0


def _read_dictionary(path: str, name: str | None) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Return the function that encodes with a file's dictionary, and what to record of it."""
    if {"A", "X", "info.format_version"} <= {entry.name for entry in inspect(path, elements=1)}:
        if name not in (None, "A"):
            raise InputError(
                f"{path} is a saved result, whose atoms are used whole, with all that was fitted "
                "beside them. Leave out --a-var, or save the atoms that you want in another file."
            )
        result = Result.load(path)
        return result.encode, {"file": path, "variable": "A", "status": result.status}
    loaded = load_matrix(path, name, usual="A")
    A = as_matrix(loaded.value, loaded.name)
    # Text and .npy files call their one matrix Y, so only its shape shows swapped arguments.
    if name is None and loaded.name == "Y" and A.shape[1] > MOST_ATOMS_PER_ROW * A.shape[0]:
        raise InputError(
            f"{path} has no A, and its Y ({A.shape[0]} by {A.shape[1]}) looks like samples. "
            "Give the dictionary's file first or, if Y is the dictionary, add --a-var Y."
        )
    print_notes(loaded)
    return partial(encode, A), {"file": path, "variable": loaded.name, "status": None}
