"""Marking: each solution is run on the same inputs, and its answers are judged out here."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facerec.course.confinement import Confinement, why_not_offered
from facerec.course.probe import Outcome
from facerec.course.roster import Roster, read_key
from facerec.course.running import Runner, Trials
from facerec.course.submissions import Solution, Submission, submissions_in
from facerec.course.task import Task
from facerec.course.tasks import TASKS
from facerec.course.tasks.by_hand import ByHand, points_hint
from facerec.course.uploads import Zips
from facerec.errors import FacerecError, warn
from facerec.parallel import in_order
from facerec.progress import track
from facerec.translation import LANGUAGES, current_language, in_language, tr


@dataclass(frozen=True)
class Marked:
    student: str
    file: str | None
    language: str  # the student's
    hints: dict[str, dict[str, str]]  # by language and task; a passed task's is empty

    def tasks(self) -> dict[str, str]:
        """The hint for each task, in the current language."""
        return self.hints[current_language()]

    @property
    def passed(self) -> int:
        return sum(not hint for hint in self.tasks().values())


def check_all(
    paths: Sequence[Path],
    key: Path | None,
    feedback: Path | None,
    seconds: float,
    seed: int,
    *,
    is_confined: bool,
) -> list[Marked]:
    """`seconds` is the limit for each task. The key and the feedback are never read as work."""
    roster = read_key(key) if key else Roster()
    teachers = [folder.resolve() for folder in (key, feedback) if folder]
    with Zips() as zips:
        submissions = submissions_in(paths, roster, zips, left_out=teachers)
        has_zip = any(path.suffix.lower() == ".zip" for path in paths)
        is_own_work = len(submissions) == 1 and not (key or has_zip)
        confinement = _confinement([*paths, *teachers], is_own_work) if is_confined else None
        return list(Check(Runner(seconds, confinement), roster, seed).marked(submissions))


def _confinement(hidden: Iterable[Path], is_own_work: bool) -> Confinement | None:
    if not (reason := why_not_offered()):
        return Confinement(hidden)
    if not is_own_work:
        raise FacerecError(
            f"the students' code would run with all your rights, because {reason}; check it on "
            "another computer, or add --unconfined if you trust it"
        )
    warn(f"the solution runs with all your rights, because {reason}")
    return None


class Check:
    def __init__(self, runner: Runner, roster: Roster, seed: int) -> None:
        self.runner, self.roster = runner, roster
        self.trials = _trials(roster, seed)

    def marked(self, submissions: Sequence[Submission]) -> Iterator[Marked]:
        runs = in_order(lambda submission: self._outcomes(submission.solution), submissions)
        shown = track(runs, "Checking", len(submissions))
        for submission, outcomes in zip(submissions, shown, strict=True):
            hints = {}
            for language in LANGUAGES:
                with in_language(language):
                    hints[language] = {t.name: self._hint(t, submission, outcomes) for t in TASKS}
            student, solution = submission.student or self.roster.everyone, submission.solution
            language = student.language if student else current_language()
            yield Marked(
                submission.name, solution.file.shown if solution else None, language, hints
            )

    def _outcomes(self, solution: Solution | None) -> dict[str, Outcome]:
        """A failed task gets a second run, with right versions of the failed tasks it builds on.

        That run is for this task alone, in a new process and folder. So no right version is ever
        there while its own task is being checked.
        """
        if solution is None:
            return {}
        outcomes = self.runner.outcomes(solution, self.trials)
        failed = [task for task in TASKS if self._task_hint(task, outcomes[task.name])]
        for task in failed:
            causes = [other for other in failed if other.name in task.builds_on]
            if causes and task.name in solution.filled_in:
                stand_ins = "\n".join(other.definition(other.model_answer) for other in causes)
                own_trials = {task.name: self.trials[task.name]}
                outcomes |= self.runner.outcomes(solution, own_trials, stand_ins)
        return outcomes

    def _hint(self, task: Task, submission: Submission, outcomes: dict[str, Outcome]) -> str:
        if not outcomes:
            return tr("No solution was handed in.")
        outcome = outcomes[task.name]
        if hint := self._task_hint(task, outcome):
            return hint
        if isinstance(task, ByHand) and (self.roster.students or self.roster.everyone):
            student = submission.student or self.roster.everyone
            return points_hint(outcome["answers"][0], student.points if student else None)
        return ""

    def _task_hint(self, task: Task, outcome: Outcome) -> str:
        if "answers" not in outcome:
            return self.runner.explained(outcome)
        with np.errstate(all="ignore"):  # wrong answers can be of any size
            try:
                return task.hint(self.trials[task.name], outcome["answers"])
            except (ValueError, RecursionError):  # one absurd answer must not stop the class
                return tr("The result cannot be compared with the right one.")


def _trials(roster: Roster, seed: int) -> Trials:
    """With a key they depend on its secret, so that nobody can learn them by checking at home."""
    first = roster.everyone or next(iter(roster.students), None)
    secret = [int.from_bytes(hashlib.sha256(b"%d" % first.seed).digest())] if first else []
    return {
        task.name: task.trials(np.random.default_rng([seed, at, *secret]))
        for at, task in enumerate(TASKS)
    }
