"""The ``spudref`` command.

Each subcommand is a module with ``add_arguments(parser)`` and ``run(arguments)``, which returns
the exit status. Only the module that runs is imported, so that start-up stays quick.
"""

import argparse
import io
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from importlib import import_module
from typing import TextIO

from spudref.errors import InputError, MissingExtraError
from spudref.version import __version__

COMMANDS = {
    "recover": "find A and a sparse X with Y = A X",
    "encode": "find the sparse codes of new samples, with a saved result or any dictionary",
    "inspect": "list the variables in a file, like whos",
    "check": "rerun stored problems and compare with their stored results",
    "compare": "compare two stored dictionaries, up to the order and scale of their atoms",
    "regime": "say whether the theory guarantees a unique answer and its recovery",
    "simulate": "write a random problem with its planted answer",
    "phase": "run the slides' experiment over a grid of sizes and sparsities",
    "matlab-path": "print the folder to add to MATLAB's or Octave's path",
}
BAD_INPUT = 2
# Python's own status for a crash is 1, which here means "unresolved".
CRASHED = 3
# The shell's convention for death by a signal: 128 plus its number.
INTERRUPTED = 130
BROKEN_PIPE = 141


def build_parser(commands: Sequence[str] = tuple(COMMANDS)) -> argparse.ArgumentParser:
    """Return the parser, with the options of ``commands`` filled in."""
    parser = argparse.ArgumentParser(
        prog="spudref",
        description="Exact recovery of sparsely-used dictionaries.",
        epilog="Exit status: 0 for an answer or agreement, 1 for unresolved or disagreement, "
        "2 for bad input or unwritable output, 3 for a failure of spudref itself.",
    )
    parser.add_argument("--version", action="version", version=f"spudref {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=purpose, description=purpose)
        if name in commands:
            module = import_module(f"spudref.cli.{name.replace('-', '_')}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    # Python sets a stream that was closed at the start to None.
    with redirect_stderr(sys.stderr or io.StringIO()):
        try:
            return _run(sys.argv[1:] if argv is None else argv)
        except (InputError, MissingExtraError) as error:
            return _stop(BAD_INPUT, f"spudref: error: {error}")
        except KeyboardInterrupt:
            return _stop(INTERRUPTED, "spudref: interrupted")
        except MemoryError:
            return _stop(BAD_INPUT, "spudref: error: Memory ran out. Use fewer columns.")
        except BrokenPipeError:
            return BROKEN_PIPE
        except OSError as error:
            return _stop(BAD_INPUT, f"spudref: error: Cannot read or write: {error}")
        except Exception:
            return _stop(CRASHED, traceback.format_exc())


def _run(argv: Sequence[str]) -> int:
    if sys.stdout is None:
        raise InputError("Standard output is closed. Redirect it to a file instead.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected on Windows, it has an encoding that lacks most characters of most languages.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = build_parser(argv[:1]).parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return int(arguments.run(arguments))
    finally:
        _write(sys.stdout, "")


def _write(stream: TextIO, text: str) -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except OSError as error:
        # Python flushes again at exit, which would fail in the same way and change the status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        error.filename = stream.name
        raise


def _stop(status: int, message: str) -> int:
    with suppress(OSError):
        _write(sys.stderr, f"{message}\n")
    return status


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"spudref: warning: {message}", file=sys.stderr)
