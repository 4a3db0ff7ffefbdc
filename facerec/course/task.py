"""What a task of the assignment consists of, and how an answer to it is judged."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from facerec.course.material import Material
from facerec.report.result import Result
from facerec.translation import tr

TOLERANCE = 1e-4  # relative to the largest value; arithmetic in float32 passes

Arguments = tuple[Any, ...]
Shape = tuple[int, ...]


class Task(ABC):
    """One function that the student writes. The texts are English, and translated when shown."""

    name: str
    parameters: str
    title: str
    contract: str  # what the function takes and returns; it is the docstring too
    question: str  # what to do with the finished function
    model_answer: str  # the function's body in the key
    # The tasks that this one may call. If they fail, it is tried with right versions of them, so
    # none may be a way to do this task's own work.
    builds_on: tuple[str, ...] = ()

    def explain(self, handout: Result, material: Material) -> None:  # noqa: B027
        """Add what the student needs to know first, such as a formula."""

    def bodies(self, material: Material) -> tuple[str, str]:
        """The function's body for the student, and for the key."""
        return "raise NotImplementedError", self.model_answer

    def definition(self, body: str) -> str:
        return f"def {self.name}({self.parameters}):\n{textwrap.indent(body, '    ')}"

    @abstractmethod
    def answer(self, key: Result, material: Material) -> None:
        """Add the answer to `question`."""

    @abstractmethod
    def trials(self, rng: np.random.Generator) -> list[Arguments]:
        """The arguments of each call that the check makes."""

    @abstractmethod
    def hint(self, trials: Sequence[Arguments], answers: Sequence[Any]) -> str:
        """What is wrong with the answers to the trials. It is empty if they are right."""


class SingleAnswerTask(Task):
    """A task whose function returns one array, for which only one value is right."""

    @abstractmethod
    def reference(self, *arguments: Any) -> Any:
        """The right answer, from the package's own code."""

    @abstractmethod
    def mistakes(self) -> Mapping[str, Callable[..., Any]]:
        """For each hint, a function that makes the mistake which the hint names."""

    def hint(self, trials: Sequence[Arguments], answers: Sequence[Any]) -> str:
        pairs = list(zip(trials, answers, strict=True))
        # One small answer can equal a mistake's by chance, so all of them must.
        for hint, function in {"": self.reference, **self.mistakes()}.items():
            if all(close(answer, function(*arguments)) for arguments, answer in pairs):
                return hint
        for arguments, answer in pairs:
            if hint := shape_hint(answer, np.shape(self.reference(*arguments))):
                return hint
        return tr("The result has the right shape, but its values are wrong.")


def as_array(answer: Any) -> np.ndarray | None:
    try:
        return None if answer is None else np.array(answer, float)
    except (TypeError, ValueError, OverflowError):
        return None


def close(answer: Any, expected: Any, tolerance: float | None = None) -> bool:
    array, expected = as_array(answer), np.asarray(expected, float)
    if array is None or array.shape != expected.shape:
        return False
    tolerance = tolerance or TOLERANCE * np.abs(expected).max()
    return bool((np.abs(array - expected) <= tolerance).all())


def shape_hint(answer: Any, shape: Shape) -> str:
    if answer is None:
        return tr("The function returned None. Is a return statement missing?")
    if (array := as_array(answer)) is None:
        return tr("The result must be an array of real numbers of shape {shape}.", shape=shape)
    if array.shape != shape:
        return tr(
            "The result has the shape {found}, and should have {shape}.",
            found=array.shape,
            shape=shape,
        )
    return "" if np.isfinite(array).all() else tr("The result holds NaN or infinity.")


def named_parts(answer: Any, shapes: Mapping[str, Shape]) -> list[np.ndarray] | str:
    """The several values that a function returns, or a hint if they have the wrong form."""
    if not isinstance(answer, list) or len(answer) != len(shapes):
        return tr("The function must return these values: {names}.", names=", ".join(shapes))
    parts = []
    for part, (name, shape) in zip(answer, shapes.items(), strict=True):
        array = as_array(part)
        if array is not None and array.squeeze().shape == np.empty(shape).squeeze().shape:
            part = array.reshape(shape)  # such as a mean that was computed with keepdims
        if hint := shape_hint(part, shape):
            return f"{name}: {hint}"
        parts.append(np.array(part, float))
    return parts
