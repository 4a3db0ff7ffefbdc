"""The commands that ask a model about images, and change whom it knows."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from facerec.cli import options
from facerec.cli.terminal import exit_on, note, print_json, save_report
from facerec.errors import counted, some
from facerec.text import printable

if TYPE_CHECKING:
    from facerec.recognition.matching import Match

REPORTED_NEIGHBORS = 5


def predict(
    *,
    model: options.ModelFile,
    inputs: options.Images,
    false_accept: Annotated[
        float | None,
        options.rate_option("About this share of strangers may get a name. Default: 0.05."),
    ] = None,
    always_name: Annotated[
        bool, Option("--always-name", help="Never answer 'unknown', even for a stranger.")
    ] = False,
    nearest: Annotated[
        int,
        Option(
            metavar="K",
            min=0,
            max=100,
            help="Show the K nearest training images, and the distance from face space.",
        ),
    ] = 0,
    copy_to: Annotated[
        Path | None, options.folder_option("Copy each photo into a folder for each answer.")
    ] = None,
    annotate: Annotated[
        Path | None, options.folder_option("Write each photo with its boxes and names.")
    ] = None,
    mask: options.MaskFile = None,
    reading: options.ReadingData,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Label images: a line for each face or digit, with its distance to that label.

    An unreadable image is reported, the others are still answered, and the exit status is 1.

    Example: facerec predict faces.model photo.jpg more-photos/
    """
    from facerec.recognition.calibration import DEFAULT_RATE
    from facerec.workflows.predict import annotate_photos, predict, record, sort_photos

    if always_name and false_accept:
        raise typer.BadParameter("give --always-name or --false-accept, and not both")
    predicted = predict(
        model,
        inputs,
        reading.given(),
        false_accept=None if always_name else false_accept or DEFAULT_RATE,
        nearest=nearest or (REPORTED_NEIGHBORS if report else 0),
        mask_file=mask,
        needs_files=bool(copy_to or annotate),
    )
    found = predicted.answers
    if json:
        print_json([record(file, match) for file, matches in found for match in matches])
    else:
        for file, matches in found:
            for match in matches:
                _print_match(file, match, explained=nearest > 0)
    if crowded := [file for file, matches in found if matches[0].reason == "several-digits"]:
        note(f"Use 'facerec read' for images with several digits: {some(crowded)}")
    if copy_to:
        sort_photos(predicted, copy_to)
        note(f"Photos copied into {copy_to}: {len(predicted.photos):,}")
    if annotate:
        annotate_photos(predicted, annotate)
        note(f"Photos written into {annotate}: {len(predicted.photos):,}")
    if report:
        from facerec.workflows.predict_report import describe

        save_report(describe(predicted, str(model)), report)
    exit_on([matches[0].error for _, matches in found if matches[0].error])


def _print_match(file: str, match: "Match", explained: bool) -> None:
    from facerec.workflows.predict import answer_text

    if match.error:
        return
    cells = [file, match.label or answer_text(match)]
    if match.distance is not None:
        cells.append(_distance(match.distance))
    if match.box:
        cells.append(",".join(map(str, match.box)))
    if match.best_guess:
        cells.append(f"perhaps {match.best_guess}")
    if match.unsure:
        cells.append("unsure")
    print(*map(printable, cells), sep="\t")
    if explained and match.distance_from_space is not None:
        print(f"    from face space\t{_distance(match.distance_from_space)}")
        for near in match.nearest:
            name = near.file or f"training image {near.index}"
            print(
                f"    {printable(name)}", printable(near.label), _distance(near.distance), sep="\t"
            )


def _distance(value: float) -> str:
    return f"{value:.1f}" if value >= 100 or value < 1e-3 else f"{value:.3f}"


def verify(
    *,
    model: options.ModelFile,
    first: Annotated[Path, Argument(metavar="IMAGE")],
    second: Annotated[Path, Argument(metavar="IMAGE")],
    false_accept: Annotated[
        float, options.rate_option("The share of pairs of two people that may pass as one.")
    ] = 0.05,
    reading: options.Reading,
    json: options.Json = False,
) -> None:
    """Say whether two photos show the same person, who need not be in the model.

    Example: facerec verify faces.model passport.jpg holiday.jpg
    """
    from facerec.recognition.matching import verify
    from facerec.recognition.model_file import read_model

    verdict = verify(read_model(model), first, second, false_accept, reading.levels)
    if json:
        print_json(asdict(verdict) | {"false_accept": false_accept})
    elif all(verdict.labels):
        names = " and ".join(printable(str(label)) for label in dict.fromkeys(verdict.labels))
        print(f"{'same: both are' if verdict.same else 'different: they are'} {names}")
    else:
        print(
            f"{'same' if verdict.same else 'different'}: the similarity is "
            f"{verdict.similarity:.3f}, and about {100 * false_accept:g}% of pairs of two people "
            f"exceed {verdict.threshold:.3f}"
        )


def enroll(
    *,
    model: options.ModelFile,
    inputs: Annotated[
        list[str],
        Argument(
            metavar="DATA|IMAGE...", help="Labelled DATA; or, with --label, images or folders."
        ),
    ],
    label: Annotated[str | None, Option(metavar="NAME", help="Whom all the images show.")] = None,
    face: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Of one group photo, the face that --annotate numbers N."),
    ] = None,
    text: Annotated[
        str | None,
        Option(metavar="DIGITS", help="What is written on one page, in reading order."),
    ] = None,
    texts: options.Texts = False,
    selecting: options.Selecting,
    json: options.Json = False,
) -> None:
    """Add people, photos or a page of your own digits to a model, without its training files.

    Example: facerec enroll faces.model new/*.jpg --label s41
    """
    from facerec.workflows.enroll import enroll

    if texts:
        from facerec.workflows.texts import enroll_texts

        if label is not None or face or len(inputs) > 1 or text is not None:
            raise typer.BadParameter("--texts goes with one list, and not with --label or --text")
        learnt = enroll_texts(model, inputs[0], selecting.given())
        if json:
            return print_json(learnt)
        return print(
            f"Learnt from {counted(learnt['paired'], 'picture')}. "
            f"The marks of {learnt['unpaired']:,} could not be paired with their texts."
        )
    if text is not None:
        from facerec.workflows.texts import enroll_page

        if label is not None or face or len(inputs) > 1 or selecting.given().keys() - {"levels"}:
            raise typer.BadParameter("--text goes with one image, and with no option but --levels")
        return _print_change(
            "Added", enroll_page(model, Path(inputs[0]), text, selecting.levels), json
        )
    if label is not None:
        unused = {name: 0 for name in selecting.given() if name not in ("levels", "skip_bad")}
        options.refuse(unused, "does not go with --label")
    if face and label is None:
        raise typer.BadParameter("--face goes with --label")
    _print_change("Added", enroll(model, inputs, label, selecting.given(), face), json)


def forget(
    model: options.ModelFile,
    labels: Annotated[list[str], Argument(metavar="LABEL...", help="Whom to remove.")],
    json: options.Json = False,
) -> None:
    """Remove people from a model, which is then fitted as if it had never seen them.

    Example: facerec forget faces.model s7
    """
    from facerec.workflows.enroll import forget

    _print_change("Removed", forget(model, labels), json)


def _print_change(verb: str, change: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(change)
    else:
        if change["change"] or not change["refitted"]:  # or else images only moved
            print(f"{verb} {counted(abs(change['change']), 'image')}.", end=" ")
        print(
            f"{printable(change['model'])} now has {counted(change['n'], 'image')} with "
            f"{counted(len(change['labels']), 'label')}."
        )
        if change["new_labels"]:
            print(f"New: {printable(some(change['new_labels'], 20))}")


def read(
    *,
    inputs: Annotated[
        list[str],
        Argument(
            metavar="[MODEL] IMAGE|FOLDER...",
            help="Photos or scans, or folders of them. With no model, the default one reads.",
        ),
    ],
    annotate: Annotated[
        Path | None, options.folder_option("Write each image with its boxes and readings.")
    ] = None,
    reading: options.Reading,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Read the handwritten numbers of a row, a form or a page, line by line.

    A space parts two numbers, and ? stands for a doubtful or unknown mark. With several images,
    each line begins with its file. An unreadable image is reported, and the exit status is then 1.
    The first use takes a few minutes, in which facerec learns to read.

    Example: facerec read page.jpg --report readings/
    """
    from facerec.workflows.read import describe, model_and_images, read_files, write_annotated

    model, inputs = model_and_images(inputs)
    files = read_files(model, inputs, reading.levels)
    readable = [file for file in files if not file.error]
    if json:
        print_json([file.record() for file in files])
    else:
        is_one_image = len(inputs) == 1 and not Path(inputs[0]).is_dir()
        for file in readable:
            for line in file.reading.lines:
                print(*map(printable, [line] if is_one_image else [file.name, line]), sep="\t")
            if not file.reading.lines:
                note(f"{file.name}: no digit is found in it")
    if annotate:
        write_annotated(readable, inputs, annotate)
        note(f"Images written into {annotate}: {len(readable):,}")
    if report:
        save_report(describe(model, files), report)
    exit_on([file.error for file in files if file.error])
