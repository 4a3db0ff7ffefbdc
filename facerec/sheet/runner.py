"""Running exercises, and saving what they make."""

import atexit
import gc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from sklearn import config_context

from facerec.errors import TooLittleDataError, noted_warnings, warn
from facerec.figures.style import styled
from facerec.files import OutputFolder, locked
from facerec.parallel import in_processes, own_threads_only
from facerec.progress import task, track
from facerec.report.folder import Rendered, rendered, write_rendered
from facerec.report.result import Result
from facerec.sheet.contents import EXERCISES, READ_DIGITS, READ_FACES, known
from facerec.sheet.context import Context, SheetSettings
from facerec.translation import in_language, known_language, tr, translatable, translated

TITLE = translatable("Principal component analysis: the exercise sheet")
PRINT_SETTINGS = ("width", "font_size", "font")
# These take longest. They start first, so that all the processes end at about the same time.
LONGEST = ("noisy-mnist", "pca-is-linear", "eigendigits", "beyond-eigenfaces", "eigenfaces")

atexit.register(gc.freeze)  # or each process spends half a second on garbage as it ends


@dataclass(frozen=True)
class Finished:
    """An exercise's files. Unlike its `Result`, they can be sent to another process."""

    report: Rendered
    models: dict[str, bytes]


class Sheet:
    """Some exercises, or all if none is named. Each process reads each data set once."""

    def __init__(self, exercises: Sequence[str], settings: dict[str, Any]) -> None:
        chosen = {known(name) for name in exercises} or EXERCISES
        self.exercises = [name for name in EXERCISES if name in chosen]
        own = dict(settings)
        printing = {name: own.pop(name, None) for name in PRINT_SETTINGS}
        self._printing = {name: value for name, value in printing.items() if value is not None}
        self._language = known_language(own.pop("lang", "en"))
        self._context = Context(SheetSettings.of(own))
        with noted_warnings() as self._warnings_of_the_data:
            self._context.open_what_was_given()

    def result(self, name: str) -> Result:
        with in_language(self._language), styled(**self._printing), noted_warnings() as warnings:
            result = self._run(name)
        result.settings = self._context.settings.as_keywords() | self._printing
        result.data_names = self._data_of(name)
        result.warnings = list(dict.fromkeys([*self._warnings_of_the_data, *warnings]))
        return result

    def _data_of(self, name: str) -> list[str]:
        given = self._context.settings
        used = [given.faces] * (name in READ_FACES) + [given.digits] * (name in READ_DIGITS)
        used += ["orl"] * (name == "pca-is-linear")  # for the image that it turns
        return [str(getattr(data, "name", data)) for data in used]

    def _run(self, name: str) -> Result:
        module = import_module(f"facerec.sheet.exercises.{name.replace('-', '_')}")
        try:
            # The user may have asked scikit-learn for DataFrames, and the exercises need arrays.
            # An exercise alone gets the same threads as among others, so that it rounds alike.
            with task(name), config_context(transform_output="default"), own_threads_only():
                return module.run(self._context)
        except TooLittleDataError as error:
            if len(self.exercises) == 1:
                raise
            warn(tr("skipped {name}: {error}", name=name, error=error))
            headline = tr("Skipped: {error}.", error=error)
            skipped = Result(name, name, "", headline)
            skipped.add_text(skipped.headline)
            return skipped

    def finish_each(self) -> Iterator[Finished]:
        """Do and draw the exercises on all cores. They come in no fixed order."""
        given = self._context.settings
        # The student's own images may be many or slow to read, so no second process reads them.
        staying = READ_FACES * given.has_own_faces + READ_DIGITS * given.has_own_digits
        names = [name for name in dict.fromkeys([*LONGEST, *EXERCISES]) if name in self.exercises]
        elsewhere = in_processes(self._finish, [name for name in names if name not in staying])
        here = map(self._finish, [name for name in names if name in staying])
        return track(chain(here, elsewhere), "Exercises", len(names))

    def _finish(self, name: str) -> Finished:
        gc.set_threshold(10_000)  # figures are many small objects, which Python scans too often
        result = self.result(name)
        result.is_draft = self._context.settings.quick and not self._printing
        return finished(result)


def finished(result: Result) -> Finished:
    with in_language(result.language), task(f"Drawing {result.name}"), own_threads_only():
        report = rendered(result)
    return Finished(report, {name: bytes(model) for name, model in result.models.items()})


def save(done: Sequence[Finished], reports: Path, models: Path, fresh: bool = False) -> list[Path]:
    """Write the report and the models, all or none. Returns the page's and the models' paths.

    The report keeps the sections of other exercises from earlier runs, unless `fresh` is set.
    """
    contents = {f"{name}.model": model for each in done for name, model in each.models.items()}
    # Under the lock, nobody can enrol into a model after it was found unchanged.
    with locked(*(models / name for name in contents)):
        folder = OutputFolder(models)
        trained = [folder.add(name, content) for name, content in contents.items()]
        with in_language(done[0].report.section.language):
            page = write_rendered(
                [each.report for each in done],
                reports,
                translated(TITLE),
                contents=list(EXERCISES),
                fresh=fresh,
                along_with=[folder],
            )
    return [page, *trained]
