"""Read and write the files of a MATLAB codebase.

`detect` picks a format's reader, which describes the file as a lazy `tree.Node`. `lookup` finds a
named value in that tree, or `choice` the only likely one, and only that value is read. `values`
holds the Python forms of MATLAB's classes, which the readers return and the writers take.
"""

from spudref.io.atomic import PathLike, atomic_write, check_output
from spudref.io.reading import Entry, Loaded, inspect, load, load_matrix, load_named
from spudref.io.values import StructArray, Unreadable
from spudref.io.writing import FORMATS, Draft, check_format, save

__all__ = [
    "FORMATS",
    "Draft",
    "Entry",
    "Loaded",
    "PathLike",
    "StructArray",
    "Unreadable",
    "atomic_write",
    "check_format",
    "check_output",
    "inspect",
    "load",
    "load_matrix",
    "load_named",
    "save",
]
