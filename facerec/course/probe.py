"""The program that loads one student's solution and calls its functions. It judges nothing.

It is run as `python probe.py FOLDER`. FOLDER/job holds the calls, and FOLDER/outcomes gets a line
of JSON for the loading and then one for each function. If the time runs out or Python crashes,
the process ends and leaves its stack in FOLDER/stack.
"""

import ast
import faulthandler
import json
import pickle
import re
import symtable
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

SCRIPT, CELL = "the solution", "the cell "  # the file names that its code has in a stack
MOST_VALUES = 100_000  # in an answer; the right ones are far smaller
DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
MAGIC = re.compile(r"^([ \t]*)(?:[%!].*|[\w.]+\?+)$", re.M)


class WaitsForUser(BaseException):
    """It is no Exception, so that a loop which asks again after an error ends too."""


def refuse(name: str) -> Callable[..., None]:
    def refused(*_: Any, **__: Any) -> None:
        raise WaitsForUser(name)

    return refused


def failure(error: BaseException) -> dict[str, Any]:
    """The error, and the frames of the stack as (file, line), the innermost first."""
    stack = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    text = str(error)
    if isinstance(error, SyntaxError):
        stack.append((error.filename or SCRIPT, error.lineno or 1))
        text = error.msg
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    return {"error": kind, "text": " ".join(text.split())[:300], "stack": stack[::-1]}


def load_notebook(path: Path, names: dict[str, Any], wanted: set[str]) -> Iterator[BaseException]:
    """Run the imports and definitions, and the assignments that they need. Yield what fails.

    A notebook has no `if __name__ == "__main__"`, so this is how its experiments are left out.
    """
    statements = []
    for number, cell in enumerate(json.loads(path.read_bytes())["cells"], 1):
        if cell["cell_type"] == "code":
            try:
                tree = parsed_cell("".join(cell["source"]), f"{CELL}{number}")
                statements += [(f"{CELL}{number}", statement) for statement in tree.body]
            except SyntaxError as error:
                yield error
    needed: list[tuple[str, ast.stmt]] = []
    while more := [s for s in statements if s not in needed and is_needed(s[1], wanted)]:
        needed += more
        for _, statement in more:
            with suppress(SyntaxError):  # it is met again below, with its line
                wanted = wanted | globals_read(
                    symtable.symtable(ast.unparse(statement), "", "exec")
                )
    for file, statement in filter(needed.__contains__, statements):
        try:
            exec(compile(ast.Module([statement], []), file, "exec"), names)
        except Exception as error:
            yield error


def parsed_cell(source: str, file: str) -> ast.Module:
    try:
        return ast.parse(source, file)
    except SyntaxError:  # perhaps only because of a line such as %matplotlib inline
        return ast.parse(MAGIC.sub(r"\1pass", source), file)


def is_needed(statement: ast.stmt, wanted: set[str]) -> bool:
    if isinstance(statement, ast.FunctionDef):
        return statement.name in wanted
    return isinstance(statement, DEFINITIONS) or (
        isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign)
        and any(
            isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in wanted
            for node in ast.walk(statement)
        )
    )


def globals_read(table: symtable.SymbolTable) -> set[str]:
    own = {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return own.union(*map(globals_read, table.get_children()))


def plain(value: Any) -> Any:
    """An answer as nested lists of real numbers. Anything else becomes text."""
    if value is None:
        return None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value[:MOST_VALUES]]
    array = np.asarray(value)
    if array.dtype.kind not in "biufc" or array.size > MOST_VALUES:
        return repr(value)[:80]
    if array.dtype.kind == "c":  # np.linalg.eig gives complex numbers for a singular matrix
        if np.abs(array.imag).max(initial=0) > 1e-6 * np.abs(array).max(initial=0):
            return repr(value)[:80]
        array = array.real
    return array.astype(float).tolist()


def outcomes(path: Path, calls: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    module = sys.modules["solution"] = ModuleType("solution")
    module.__file__, names, faults = str(path), vars(module), []
    names["input"] = refuse("input()")
    try:
        if path.suffix.lower() == ".ipynb":
            faults = [failure(error) for error in load_notebook(path, names, set(calls))]
        else:
            exec(compile(path.read_bytes(), SCRIPT, "exec"), names)
    except BaseException as error:
        yield failure(error)
        return
    yield {}
    for name, trials in calls.items():
        if name not in names:
            yield faults[0] if faults else {"error": "missing", "stack": []}
            continue
        try:
            yield {"answers": [plain(names[name](*pickle.loads(trial))) for trial in trials]}
        except BaseException as error:
            yield faults[0] if faults and isinstance(error, NameError) else failure(error)


def main(folder: Path) -> None:
    path, calls, seconds, memory = pickle.loads((folder / "job").read_bytes())
    warnings.simplefilter("ignore")
    with suppress(OSError):  # it is met again when the file is loaded
        if b"matplotlib" in path.read_bytes():  # it is slow to import
            from matplotlib import pyplot

            pyplot.show = refuse("plt.show()")
    sys.path.append(str(path.parent))  # for the student's own modules
    with (folder / "stack").open("w") as stack, (folder / "outcomes").open("w") as lines:
        faulthandler.enable(stack)
        if sys.platform == "linux":
            import resource

            with suppress(ValueError):  # a lower limit is in force already
                resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        # This timer works even while numpy is busy, and no `except` can catch it.
        faulthandler.dump_traceback_later(seconds, exit=True, file=stack)
        for outcome in outcomes(path, calls):
            print(json.dumps(outcome), file=lines, flush=True)
            faulthandler.dump_traceback_later(seconds, exit=True, file=stack)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
