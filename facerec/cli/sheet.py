"""The command behind `facerec sheet` and run.py."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from facerec.cli import options
from facerec.cli.terminal import note, print_json
from facerec.sheet.contents import EXERCISES, known
from facerec.text import printable


def _exercises(names: list[str] | None) -> list[str]:
    return [options.usage_checked(known)(name) for name in names or ()]


def sheet(
    *,
    exercises: Annotated[
        list[str] | None,
        Argument(metavar="[EXERCISE]...", callback=_exercises, help="Default: all; see --list."),
    ] = None,
    faces: Annotated[str, Option(metavar="DATA", help=options.DATA_HELP)] = "orl",
    digits: Annotated[str, Option(metavar="DATA", help="As for --faces.")] = "mnist",
    components: Annotated[
        int | None,
        Option(
            "--components",
            "-l",
            metavar="N",
            min=1,
            help="Keep N components wherever an exercise picks a number of them.",
        ),
    ] = None,
    sigma: Annotated[
        float,
        Option(
            metavar="S", min=0.001, max=100, help="The noise; half and twice as much are run too."
        ),
    ] = 0.5,
    preparing: options.Preparing,
    selecting: options.Selecting,
    repeats: options.Repeats = 1,
    reports: Annotated[Path, options.folder_option("Where the report goes.")] = Path("reports"),
    models: Annotated[Path, options.folder_option("Where the models go.")] = Path("models"),
    printing: options.Printing,
    fresh: Annotated[
        bool, Option("--fresh", help="Drop the exercises of earlier runs from the report.")
    ] = False,
    quick: Annotated[
        bool,
        Option(
            "--quick",
            help="Use at most 5,000 training and 1,000 test images, and save figures only as "
            "PNG unless --width is given.",
        ),
    ] = False,
    lang: options.Language = "en",
    list_only: Annotated[bool, Option("--list", help="List the exercises and stop.")] = False,
    json: options.Json = False,
) -> None:
    """Run the PCA exercise sheet, and write its report and models.

    The options from --kind to --label-regex prepare the faces.

    Example: facerec sheet eigenfaces --faces my-photos/ --size 64x64
    """
    if list_only:
        if json:
            print_json(EXERCISES)
        else:
            print(*(f"{name:<21}{about}" for name, about in EXERCISES.items()), sep="\n")
        return
    from facerec.report.folder import check_report_folder
    from facerec.report.records import summary
    from facerec.sheet.runner import Sheet, save

    check_report_folder(reports, EXERCISES)
    settings = (
        preparing.given()
        | selecting.given()
        | printing.given()
        | {
            "faces": faces,
            "digits": digits,
            "n_components": components,
            "sigma": sigma,
            "quick": quick,
            "repeats": repeats if repeats > 1 else None,
            "lang": lang,
        }
    )
    wanted, done = Sheet(exercises or [], settings), {}
    for finished in wanted.finish_each():
        name = finished.report.name
        done[name] = finished
        note(f"Done: {name}")
        for check in finished.report.section.record["checks"]:
            if not check["holds"]:
                note("check failed: {}: {claim} {measured} {threshold}".format(name, **check))
    written = save([done[name] for name in wanted.exercises], reports, models, fresh)
    records = {name: done[name].report.section.record for name in wanted.exercises}
    if json:
        print_json(summary(records))
    else:
        for name, record in records.items():
            print(printable(f"{name}: {record['headline']}"))
    note(f"Wrote {', '.join(map(str, written))}")
