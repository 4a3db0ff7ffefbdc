"""The program that loads one student's solution and calls its functions. It judges nothing.

It reads a job from standard input, and prints a line of JSON when it is ready and then one for
each task. If the time runs out or Python crashes, it ends and prints its stack to standard error.
A copy of this file is run in the solution's folder, so it imports nothing from facerec.
"""

import __future__

import ast
import copy
import faulthandler
import json
import os
import pickle
import re
import signal
import subprocess
import symtable
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO, NoReturn

import numpy as np

SCRIPT, CELL = "the solution", "the cell "  # the file names that its code has in a stack
MOST_VALUES = 100_000  # in an answer; the right ones are far smaller
# Jupyter's own lines, such as `%matplotlib inline`, `x = !ls`, `np.mean?` and `pip install numpy`.
MAGIC = re.compile(r"(\s*)(?:(?:[\w, ]+=\s*)?[%!?].*|[\w.]+\?+|(?:pip|conda|cd|ls) .*)")

Cells = Sequence[tuple[str, str]]  # the name and the code of each; a script is one cell
Outcome = dict[str, Any]


# These two are no Exceptions, so that a loop which tries again after an error ends too.
class WaitsForUser(BaseException):
    pass


class ReadyMade(BaseException):
    pass


def refuse_input(*_: Any) -> NoReturn:
    raise WaitsForUser("input()")


class Refused(ModuleType):
    """A ready-made module, or anything in it. It can be imported, but not called."""

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return ["PCA"]
        if name.startswith("__"):
            raise AttributeError(name)
        return Refused(f"{self.__name__}.{name}")

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise ReadyMade(self.__name__)

    __mro_entries__ = __call__  # for a class that inherits from it


class RefusedImports(MetaPathFinder, Loader):
    def __init__(self, packages: Sequence[str]) -> None:
        self.prefixes = tuple(f"{package}." for package in packages)

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        is_refused = f"{name}.".startswith(self.prefixes)
        return ModuleSpec(name, self, is_package=True) if is_refused else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return Refused(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


@dataclass(eq=False)
class Statement:
    """A statement outside all functions, with the global names that it reads and changes."""

    cell: str
    node: ast.stmt
    reads: set[str]
    binds: set[str]
    changes: set[str]  # as in `table[0] = 1` and `table.append(1)`
    binds_when_called: set[str]  # which a function declares global


def parsed(code: str, cell: str) -> list[ast.stmt]:
    """A line that Python refuses is dropped if it is one of Jupyter's own."""
    lines = code.split("\n")
    while True:
        try:
            return ast.parse("\n".join(lines), cell).body
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if not (magic := MAGIC.fullmatch(lines[at])):
                raise
            while lines[at].endswith("\\") and at + 1 < len(lines):
                lines[at], at = "", at + 1
            lines[at] = f"{magic[1]}pass"


def statements_of(code: str, cell: str) -> Iterator[Statement]:
    for node in parsed(code, cell):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            continue
        top = symtable.symtable(ast.unparse(node), cell, "exec")
        inner = [symbol for table in tables_in(top) for symbol in table.get_symbols()]
        symbols = [*top.get_symbols(), *(symbol for symbol in inner if symbol.is_global())]
        yield Statement(
            cell,
            node,
            reads={s.get_name() for s in symbols if s.is_referenced()},
            binds={s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()},
            changes=set(changed_in(node)),
            binds_when_called={s.get_name() for s in inner if s.is_declared_global()},
        )


def tables_in(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    for child in table.get_children():
        yield child
        yield from tables_in(child)


def changed_in(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return
    target: ast.AST | None = None
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        target = node.value.func
    elif isinstance(getattr(node, "ctx", None), ast.Store):
        target = node
    if isinstance(target, ast.Attribute | ast.Subscript):
        yield re.split(r"\W", ast.unparse(target))[0]
    for child in ast.iter_child_nodes(node):
        yield from changed_in(child)


def needed_for(task: str, statements: list[Statement], given: set[str]) -> list[Statement]:
    """The definition of the task and what it needs, in order. The experiments are left out."""
    functions = {s.node.name for s in statements if isinstance(s.node, ast.FunctionDef)}
    modules = {
        bound_name(alias)
        for statement in statements
        for alias in ast.walk(statement.node)
        if isinstance(alias, ast.alias)
    }

    def is_needed(statement: Statement) -> bool:
        match statement.node:
            case ast.ImportFrom(names=[ast.alias(name="*")]):
                return True
            case ast.Expr() if ast.unparse(statement.node).startswith("sys.path."):
                return True
            case _ if loses(statement, functions):
                return False  # an experiment that reuses a name, as in pca = PCA(50).fit(X)
            case ast.Expr(value=ast.Call(func=ast.Name(id=called))):
                return any(s.binds_when_called & wanted for s in statements if called in s.binds)
        return bool((statement.binds | (statement.changes - modules)) & wanted)

    wanted, needed = {task}, set[Statement]()
    while more := {s for s in statements if s not in needed and is_needed(s)}:
        needed |= more
        wanted = wanted.union(*(statement.reads for statement in more)) - given
    return [statement for statement in statements if statement in needed]


def loses(statement: Statement, functions: set[str]) -> bool:
    """Whether it gives the name of one of the functions to something that is no function."""
    if any(isinstance(node, ast.FunctionDef | ast.alias) for node in ast.walk(statement.node)):
        return False
    match statement.node:
        case ast.Assign(value=ast.Name() | ast.Attribute() | ast.Lambda()):
            return False
        case ast.Assign(value=ast.Call(args=[ast.Name(id=wrapped), *_])) if wrapped in functions:
            return False
    return bool(statement.binds & functions)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


class WithoutUnusedImports(ast.NodeTransformer):
    """The teacher may lack a package that the student imports for something else."""

    def __init__(self, used: set[str]) -> None:
        self.used = used | {"*"}

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.stmt:
        node.names = [alias for alias in node.names if bound_name(alias) in self.used]
        return node if node.names else ast.copy_location(ast.Pass(), node)

    visit_ImportFrom = visit_Import


def load(
    task: str, statements: list[Statement], given: dict[str, Any]
) -> tuple[dict[str, Any], list[BaseException]]:
    """The names of a new module that has what the task needs, and what failed on the way."""
    module = sys.modules["solution"] = ModuleType("solution")
    names, faults = vars(module), []
    names |= {"input": refuse_input, "__file__": str(Path("solution.py").absolute()), **given}
    needed = needed_for(task, statements, set(given))
    used = {node.id for s in needed for node in ast.walk(s.node) if isinstance(node, ast.Name)}
    for statement in needed:
        node = WithoutUnusedImports(used | {task}).visit(copy.deepcopy(statement.node))
        try:
            lazy_annotations = __future__.annotations.compiler_flag
            exec(compile(ast.Module([node], []), statement.cell, "exec", lazy_annotations), names)
        except BaseException as error:
            faults.append(error)
        names |= given
    return names, faults


def outcomes(cells: Cells, calls: dict[str, list[bytes]], stand_ins: str) -> Iterator[Outcome]:
    statements, unreadable = [], []
    for cell, code in cells:
        try:
            statements += list(statements_of(code, cell))
        except (SyntaxError, ValueError, RecursionError) as error:
            unreadable.append((cell, code, error))
    right: dict[str, Any] = {}
    exec(stand_ins, {"np": np}, right)

    for task, trials in calls.items():
        names, faults = load(task, statements, right)
        try:
            if task not in names:
                raise NameError(name=task)
            yield {"answers": [plain(names[task](*pickle.loads(trial))) for trial in trials]}
        except NameError as error:  # what should have defined the name is the better hint
            faults += [
                fault
                for cell, code, fault in unreadable
                if cell == SCRIPT or re.search(rf"\b{error.name}\b", code)
            ]
            if faults or task in names:
                yield failure([*faults, error][0])
            else:
                yield {"error": "missing", "text": "", "stack": []}
        except BaseException as error:
            yield failure(error)


def failure(error: BaseException) -> Outcome:
    """The error, and the frames of the stack as (file, line), the innermost first."""
    stack = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    text = str(error)
    if isinstance(error, SyntaxError):
        stack.append((error.filename or SCRIPT, error.lineno or 1))
        text = error.msg
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    return {"error": kind, "text": text, "stack": stack[::-1]}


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


def limit_resources(memory_bytes: int, file_bytes: int) -> None:
    if sys.platform != "win32":
        import resource

        limits = {
            resource.RLIMIT_AS: memory_bytes,
            resource.RLIMIT_FSIZE: file_bytes,
            resource.RLIMIT_CORE: 0,
        }
        for kind, size in limits.items():
            with suppress(ValueError, OSError):  # a lower limit is in force, or macOS has none
                resource.setrlimit(kind, (size, size))


def end_with_its_processes() -> NoReturn:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(os.getpid())])
        else:
            os.kill(0, signal.SIGKILL)  # the process group, which the check made for this run
    os._exit(0)


def end_with_the_check(pipe: BinaryIO) -> None:
    pipe.read()  # it returns when the check has ended, however that happened
    end_with_its_processes()


def main() -> None:
    # The solution gets standard streams that lead nowhere, so it may print what it likes.
    pipe, lines, stack = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w"), os.dup(2)
    job = pickle.load(pipe)
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    threading.Thread(target=end_with_the_check, args=(pipe,), daemon=True).start()
    limit_resources(job["memory_bytes"], job["file_bytes"])
    warnings.simplefilter("ignore")
    sys.meta_path.insert(0, RefusedImports(job["ready_made"]))
    os.chdir(job["folder"])
    sys.path.append(job["folder"])  # for the student's own modules
    faulthandler.enable(stack)

    def report(outcome: Outcome) -> None:
        print(json.dumps(outcome), file=lines, flush=True)
        # This timer works even while numpy is busy, and no `except` can catch it.
        faulthandler.dump_traceback_later(job["seconds"], exit=True, file=stack)

    report({})
    for outcome in outcomes(job["cells"], job["calls"], job["stand_ins"]):
        report(outcome)
    end_with_its_processes()


if __name__ == "__main__":
    main()
