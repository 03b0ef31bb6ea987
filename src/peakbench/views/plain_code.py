"""A case as a short program that runs when pasted. Each defines `run`.

It needs peakbench only if it calls one of the tuned kernels.
"""

import ast
import builtins
import re
import symtable
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import jinja2

from peakbench.analysis.names import BUILT_IN
from peakbench.analysis.rows import Row
from peakbench.model.parameters import texts_in
from peakbench.model.precision import PRECISIONS
from peakbench.model.size import Size

_ARRAY_MODULES = {"numpy": "np", "scipy": "np", "numba": "np", "cupy": "cp"}
_IMPORTS = {
    "np": "import numpy as np",
    "cp": "import cupy as cp",
    "njit": "from numba import njit",
    "prange": "from numba import prange",
    "partial": "from functools import partial",
} | {name: f"import {name}" for name in ("cupy", "math", "numba", "numpy", "scipy")}
_PUBLIC = {"cupy", "cupyx", "functools", "itertools", "math", "numba", "numpy", "scipy"}
_OF_TASK = r"\.(inputs|out|library\.xp)\b"
_ARRAY = re.compile(r"(float(?:16|32|64)|complex(?:64|128)):([0-9]+(?:x[0-9]+)*)")
_PLAIN_VALUE = re.compile(r"-?[0-9]+(,-?[0-9])*|ortho|forward|periodic")
_ON_A_GPU = {
    "cupy": ", cp.asnumpy, cp.cuda.Device().synchronize",
    "torch-cuda": ", lambda answer: answer.cpu().numpy(), torch.cuda.synchronize",
}
_TIMER = '''"""Times each form, and holds its answer to the first one's."""

from statistics import median
from time import perf_counter

import numpy as np

answers = []

def report(name, run, to_host=np.asarray, wait=lambda: None):
    answers.append(to_host(run()).copy())
    times, calls = [], 1
    while len(times) < 7:
        wait()
        start = perf_counter()
        for _ in range(calls):
            run()
        wait()
        if (seconds := perf_counter() - start) < 0.02 and not times:
            calls *= 2
        else:
            times.append(seconds / calls)
    off = np.abs(answers[-1] - answers[0]).max() / np.abs(answers[0]).max()
    print(f"{name}: {median(times):.3g} s a call; its answer differs by {off:.1e}")
'''


def plain_code(row: Row) -> str:
    """Empty where there is none that is sure to run."""
    if row.tuning or row.precision not in PRECISIONS or not row.extent.shape:
        return ""
    if row.titles.variant:
        names = (row.workload, row.variant, row.library, row.precision, row.stated)
        return _of_built_in(*names, row.extent, row.threads)
    if row.library not in _ARRAY_MODULES or row.link_bytes or row.precision == "tf32":
        return ""
    return _of_plug_in(row.records[0].source, row.arrays, _ARRAY_MODULES[row.library])


def script(rows: Iterable[Row]) -> str:
    """Times the plain code of these rows."""
    parts = [_TIMER]
    for row in rows:
        code = plain_code(row).removesuffix("answer = run()\n")
        parts += [f"{code}report({row.code!r}, run{_ON_A_GPU.get(row.library, '')})\n"]
    return "\n".join(parts)


@lru_cache(maxsize=4096)
def _of_built_in(
    workload: str, variant: str, library: str, precision: str, stated: str, size: Size, threads: int
) -> str:
    parameters = texts_in(stated)
    if not all(_PLAIN_VALUE.fullmatch(text) for text in parameters.values()):
        return ""  # Stored text must not become code.
    text = _template().render(
        **{"workload": workload, "variant": variant, "library": library, "size": size},
        **{"precision": PRECISIONS[precision], "parameters": parameters, "threads": threads},
        only=lambda *known: set(parameters) <= set(known),
        kernel_file=lambda name: (BUILT_IN / "kernels" / name).read_text(encoding="utf-8"),
    )
    return f"{text.strip()}\n\nanswer = run()\n" if "def run():" in text else ""


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
    environment.filters["tuple"] = tuple
    return environment.from_string((BUILT_IN / "plain_code.py.jinja").read_text(encoding="utf-8"))


@lru_cache(maxsize=4096)
def _of_plug_in(source: str, arrays: str, xp: str) -> str:
    """The user's own function, given a stand-in for its task."""
    specs = [_ARRAY.fullmatch(each) for each in arrays.split()]
    if not specs or not all(specs) or not (found := _self_contained(source)):
        return ""
    function, needed = found
    *inputs, out = ((tuple(map(int, s[2].split("x"))), s[1]) for s in filter(None, specs))
    drawn = (f"{xp}.asarray(rng.uniform(-1, 1, {shape}), {xp}.{dtype})" for shape, dtype in inputs)
    lines = [
        "from types import SimpleNamespace",
        *sorted({_IMPORTS[name] for name in (*needed, "np", xp)}),
        f"\n{ast.unparse(function)}\n",
        "rng = np.random.default_rng(0)",
        "inputs = (\n" + "".join(f"    {each},\n" for each in drawn) + ")",
        f"out, library = {xp}.zeros({out[0]}, {xp}.{out[1]}), SimpleNamespace(xp={xp})",
        f"run = {function.name}(SimpleNamespace(inputs=inputs, out=out, library=library))",
        "\nanswer = run()\n",
    ]
    return "\n".join(lines)


def _self_contained(source: str) -> tuple[ast.FunctionDef, set[str]] | None:
    """The variant's function and the names to import for it, if it needs nothing else."""
    try:
        [function] = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError):
        return None
    if not isinstance(function, ast.FunctionDef) or source.startswith("# With"):
        return None
    declarations = [ast.unparse(each) for each in function.decorator_list]
    arguments = function.args
    if len(arguments.args) != 1 or arguments.kwonlyargs or arguments.kwarg or declarations[1:]:
        return None
    if any("overwrites" in each or "variant(" not in each for each in declarations):
        return None
    function.decorator_list, modules = [], set()
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            modules.add("." * node.level + (node.module or ""))
    text = ast.unparse(function)
    body, task = text.partition("\n")[2], arguments.args[0].arg
    needed = set(_global_names(symtable.symtable(text, "", "exec"))) - set(vars(builtins))
    private = {name.partition(".")[0] for name in modules} - _PUBLIC
    # Numba can keep no cache for code that has no file.
    if (
        private
        or needed - set(_IMPORTS)
        or re.search(rf"\b{task}\b(?!{_OF_TASK})|cache=True", body)
    ):
        return None
    return function, needed


def _global_names(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from _global_names(child)
