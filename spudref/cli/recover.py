"""``spudref recover``: from a file of samples to a file with A, X and the verdict."""

import argparse
import sys
from dataclasses import replace
from functools import partial
from typing import Any

from spudref.cli.options import add_output_arguments, check_outputs, output_draft, print_json
from spudref.cli.samples import add_sample_arguments, read_samples
from spudref.errors import InputError, needs_extra
from spudref.io import check_format
from spudref.lazy import LazyMatrix
from spudref.recovery import METHODS, recover
from spudref.result import Result
from spudref.validation import in_memory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("file", help="a MAT, HDF5, EEGLAB, Octave, NumPy or text file that holds Y")
    add_sample_arguments(parser)
    parser.add_argument("--method", choices=METHODS, default="auto", help="default: auto")
    parser.add_argument("--atoms", type=int, metavar="N", help="default: found from the data")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="default: none")
    parser.add_argument("--exhaustive", action="store_true", help="sc, dc, proj: solve every LP")
    parser.add_argument("--precondition", action="store_true", help="proj: whiten Y first")
    parser.add_argument("--all-pairs", action="store_true", help="dc: use every pair of columns")
    parser.add_argument("--device", help="run on this PyTorch device, such as cuda")
    add_output_arguments(parser, "write A, X and info here")
    parser.add_argument("--plot", metavar="FILE", help="draw the result, as PNG, PDF or SVG")
    parser.add_argument("--json", action="store_true", help="print info as JSON")


def run(arguments: argparse.Namespace) -> int:
    """Recover the dictionary, and return 1 if it is unresolved."""
    check_format(arguments.output, arguments.format)
    check_outputs(
        [arguments.file], output=arguments.output, plot=arguments.plot, force=arguments.force
    )
    Y, source = read_samples(arguments)
    Y = _on_device(in_memory(Y, "--device"), arguments.device) if arguments.device else Y
    with output_draft(arguments) as draft:
        # Unless X goes straight to the file, Y would be read once more.
        large = draft and isinstance(Y, LazyMatrix)
        result = recover(
            Y,
            arguments.method,
            n_atoms=arguments.atoms,
            seed=arguments.seed,
            exhaustive=arguments.exhaustive,
            time_limit=arguments.time_limit,
            progress=sys.stderr.isatty(),
            pairs="all" if arguments.all_pairs else None,
            precondition=arguments.precondition,
            store=partial(draft.matrix, "X") if draft and large else None,
        )
        result = replace(result, source=source)
        if draft:
            draft.finish(result.variables())
    if arguments.plot:
        from spudref.figures import save_figure
        from spudref.plot import plot_result

        drawn = Result.load(arguments.output) if large else result
        save_figure(plot_result(drawn), arguments.plot, arguments.force)
    if arguments.json:
        print_json({"A_shape": result.A.shape, "X_shape": result.X.shape, **result.info()})
    else:
        print(result.summary())
        print(f"Saved     {arguments.output or 'nothing; give -o FILE to keep A and X'}")
    return int(result.status == "unresolved")


def _on_device(Y: Any, device: str) -> Any:
    with needs_extra("gpu"):
        import torch
    try:
        torch.zeros(1, dtype=torch.float64, device=device).item()
    # PyTorch raises AssertionError for a backend that it was built without.
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            f"PyTorch cannot compute in float64 on device {device!r}: "
            f"{str(error).splitlines()[0]} Leave out --device to use the CPU."
        ) from error
    return torch.tensor(Y, device=device)
