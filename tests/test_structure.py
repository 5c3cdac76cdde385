"""The layout that docs/architecture.rst describes."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import spudref

ROOT = Path(__file__).resolve().parent.parent
LAYERS = [
    {"__init__", "__main__"},
    {"cli", "estimator", "testing", "plot"},
    {"crosscheck", "phase", "file_regime"},
    {"recovery", "l1"},
    {"result", "figures"},
    {"solvers"},
    {"io"},
    {"regime", "matching", "synthetic", "parallel", "cluster"},
    {"validation", "arrays", "errors", "version", "threads", "devices", "memory", "lazy"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)


def test_imports_point_down():
    for path, name in imports("spudref"):
        here = path.relative_to(ROOT / "spudref").parts[0].removesuffix(".py")
        package, there, *_ = [*name.split("."), "__init__"]
        if package == "spudref":
            assert DEPTH[there] >= DEPTH[here], f"{path} imports {name}"
            assert (here, there) != ("solvers", "io")
        assert (
            package != "matlab_compat"
            or here in ("crosscheck", "cli")
            or (here == "io" and name.startswith("matlab_compat.indexing."))
        ), path


def test_the_literal_port_shares_no_code_with_the_core():
    assert not [path for path, name in imports("matlab_compat") if name.startswith("spudref")]


@pytest.mark.parametrize(
    "function",
    [value for name in spudref.__all__ if inspect.isfunction(value := getattr(spudref, name))],
)
def test_docstrings_list_the_parameters(function):
    section = inspect.getdoc(function).split("Parameters\n----------\n")[1].split("\n\n")[0]
    listed = ", ".join(re.findall(r"^(\w[\w, ]*) :", section, re.MULTILINE)).split(", ")
    assert sorted(listed) == sorted(inspect.signature(function).parameters)


@pytest.mark.parametrize(("flags", "heavy"), [([], "set()"), (["-o", "out.mat"], "{'scipy'}")])
def test_the_main_job_loads_no_heavy_module_but_the_writer(fixtures, tmp_path, flags, heavy):
    script = (
        "import sys, spudref; assert 'numpy' not in sys.modules\n"
        "from spudref.cli import main; main(sys.argv[1:])\n"
        "print({'scipy', 'h5py', 'joblib', 'matplotlib', 'torch', 'pandas'} & set(sys.modules))"
    )
    problem = fixtures / "authors-code" / "sc_n20_k4.mat"
    command = [sys.executable, "-c", script, "recover", problem, *flags]
    assert subprocess.check_output(command, text=True, cwd=tmp_path).endswith(f"{heavy}\n")
