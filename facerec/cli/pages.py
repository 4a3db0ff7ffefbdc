"""The command that reads numbers on paper."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from facerec.cli import options
from facerec.cli.terminal import exit_on, note, print_json, save_report
from facerec.files import keep_out_of
from facerec.text import printable


def read(
    *,
    model: options.ModelFile,
    inputs: Annotated[
        list[str], Argument(metavar="IMAGE|FOLDER...", help="Photos or scans, or folders of them.")
    ],
    annotate: Annotated[
        Path | None, options.folder_option("Write each image with its boxes and readings.")
    ] = None,
    reading: options.Reading,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Read the handwritten numbers of a row, a form or a page, line by line.

    A space parts two numbers, and ? stands for a doubtful digit. With several images, each line
    begins with its file. An unreadable image is reported, and the exit status is then 1.

    Example: facerec read digits.model page.jpg --annotate drawn/
    """
    from facerec.recognition.model_file import read_model
    from facerec.workflows.read import describe, read_files, write_annotated

    files = read_files(read_model(model), inputs, reading.levels)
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
        keep_out_of(inputs, annotate, write_annotated(readable, annotate))
        note(f"Images written into {annotate}: {len(readable):,}")
    if report:
        save_report(describe(str(model), readable), report)
    exit_on([str(file.error) for file in files if file.error])
