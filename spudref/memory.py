"""How much memory this process may use: the machine's, the container's or the job's."""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from spudref.errors import InputError

# Of that memory. The rest is left to the system and to other programs.
MEMORY_SHARE = 0.75


@cache
def limit() -> float:
    """Return the most bytes that one load may take."""
    if not hasattr(os, "sysconf"):
        return math.inf  # Windows never overcommits, so there too large a request fails cleanly
    import resource

    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    ulimits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return MEMORY_SHARE * min(
        machine, *group_limits(Path("/")), *(n for n in ulimits if n > 0), math.inf
    )


def fits(entries: int) -> bool:
    """Tell whether so many doubles fit with room for two more such matrices, as Y and X need."""
    return 3 * 8 * entries <= (limit() if limit() < math.inf else 2**33)


def group_limits(root: Path) -> Iterator[int]:
    """Yield the limits that a container or a job sets, on our control group or any above it."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text("utf-8").splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1, or 2
        for folder in (Path(group.lstrip("/")) / name).parents:
            file = root / "sys/fs/cgroup" / controllers / folder / name
            if os.access(file, os.R_OK) and (value := file.read_text("utf-8").strip()).isdigit():
                yield int(value)


def check_memory(nbytes: int) -> None:
    """Refuse to go on if ``nbytes`` cannot be held."""
    if nbytes > limit():
        raise InputError(
            f"It declares {min(nbytes, 2**100) / 2**30:,.1f} GiB of data, past the limit of "
            f"{limit() / 2**30:,.1f} GiB of memory here. If the file is not damaged, "
            "load a smaller part of it or use a larger machine."
        )
