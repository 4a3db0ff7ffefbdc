"""The commands that look at data without training a model."""

import re
import sys
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from facerec.cli import options
from facerec.cli.options import OptionGroup
from facerec.cli.terminal import finish, note
from facerec.errors import warn

if TYPE_CHECKING:
    from facerec.report.result import Result

MAX_SAMPLE = 10_000
# These tables of a result go into the report, but would only crowd the terminal.
UNPRINTED = ("completed", "distances", "contributions", "cos2", "row-contributions", "row-cos2")

TableFile = Annotated[
    Path,
    Argument(
        metavar="TABLE",
        help="A CSV, TSV, xlsx or ARFF file, or a matrix in a .mat, .npy, .npz or HDF5 file.",
    ),
]
ColourBy = Annotated[
    str | None,
    Option("--color-by", metavar="COLUMN", help="Colour the maps by this column."),
]
Impute = Annotated[
    bool, Option("--impute", help="Estimate each missing number from the rest of its row.")
]


class Maps(StrEnum):
    pca = "pca"
    kernel_pca = "kernel-pca"
    isomap = "isomap"
    tsne = "tsne"
    mds = "mds"
    lle = "lle"
    som = "som"
    autoencoder = "autoencoder"


@dataclass(frozen=True)
class TableReading(OptionGroup):
    """Which cells of a table are used, and how they are spelled."""

    drop_missing: Annotated[
        bool, Option("--drop-missing", help="Drop rows with a missing or mistyped number.")
    ] = False
    decimal: Annotated[
        str | None, Option(metavar=".|,", help="The decimal mark, where the file leaves it open.")
    ] = None
    header: Annotated[
        bool | None,
        Option(
            "--header/--no-header", help="Whether the first row holds names, where that is open."
        ),
    ] = None
    header_rows: Annotated[
        int | None,
        Option(metavar="N", min=0, help="How many rows the header has. The first gives the names."),
    ] = None
    transpose: Annotated[
        bool, Option("--transpose", help="The observations are in columns, and not in rows.")
    ] = False
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet to read.")] = (
        None
    )
    encoding: options.Encoding = None
    variable: options.Variable = None
    columns: Annotated[
        list[str] | None, Option(metavar="A,B", help="Use these columns only. May be repeated.")
    ] = None
    exclude: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Keep these columns, such as a target, out of the fit."),
    ] = None


@dataclass(frozen=True)
class TableFitting(OptionGroup):
    scale: Annotated[
        bool, Option("--scale", help="Give each column of the table variance 1 first.")
    ] = False
    colour_by: ColourBy = None


def _axes(text: str) -> tuple[int, int]:
    numbers = re.fullmatch(r"\s*([1-9]\d*)\s*,\s*([1-9]\d*)\s*", text)
    if not numbers or numbers[1] == numbers[2]:
        raise BadParameter(f"{text!r} does not number two different components; try 1,3")
    return int(numbers[1]), int(numbers[2])


def pca(
    *,
    table: TableFile,
    fitting: TableFitting,
    reading: TableReading,
    impute: Impute = False,
    components: Annotated[
        Any,
        Option(
            "--components",
            "-l",
            metavar="COUNT|FRACTION",
            parser=options.count_or_fraction,
            help="Components to keep: a count, or a fraction of the variance. Default: all.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FIT", help="Save the fit here, for facerec project."),
    ] = None,
    axes: Annotated[
        Any,
        Option(metavar="I,J", parser=_axes, help="The components on the maps. Default: 1,2."),
    ] = None,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Analyse a table, as R's prcomp and summary do.

    Prints the importance of the components, the loadings, the correlations, the first scores and
    any outliers. --json and --report give them all, and the report adds the figures.

    Example: facerec pca houses.csv --scale --exclude price --color-by price --report houses/
    """
    from facerec.workflows.tables.opening import open_table
    from facerec.workflows.tables.pca import analyse

    if fitting.colour_by is not None and not report:
        warn("--color-by colours the figures, which need --report DIR")
    if axes and not report:
        warn("--axes chooses the axes of the figures, which need --report DIR")
    opened = open_table(table, reading.given() | {"impute": impute})
    result = analyse(
        opened,
        **fitting.given(),
        n_components=components,
        axes=axes,
        draw=bool(report),
        save_to=output,
    )
    finish(result, json, report, *_lines(result))
    if output:
        note(f"Wrote {output}")


def project(
    *,
    fit: Annotated[Path, Argument(metavar="FIT", help="A file that facerec pca -o wrote.")],
    table: TableFile,
    colour_by: ColourBy = None,
    reading: TableReading,
    impute: Impute = False,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Place the rows of a table in a saved PCA, and flag those that do not belong there.

    The columns are matched by name, in any order. Other columns are left alone.

    Example: facerec project houses.model new-houses.csv --report new/
    """
    from facerec.workflows.tables.projection import project

    if colour_by is not None and not report:
        warn("--color-by colours the figures, which need --report DIR")
    result = project(fit, table, reading.given() | {"impute": impute}, colour_by, bool(report))
    finish(result, json, report, *_lines(result))


def _lines(result: "Result") -> list[str]:
    from facerec.report.findings import ResultTable
    from facerec.report.text import as_lines

    tables = (block for block in result.blocks if isinstance(block, ResultTable))
    lines = [line for block in tables if block.name not in UNPRINTED for line in as_lines(block)]
    return [*lines, *result.reading]


def embed(
    *,
    data: Annotated[
        str,
        Argument(metavar="DATA|TABLE", help=f"A CSV, TSV or xlsx table; or {options.DATA_HELP}"),
    ],
    method: Annotated[Maps, Option(case_sensitive=False, help="How to draw the map.")] = Maps.pca,
    sample: Annotated[
        int | None,
        Option(
            metavar="N",
            min=5,
            max=MAX_SAMPLE,
            help="Fit on N rows drawn at random. Default: all for pca, and else 2,000.",
        ),
    ] = None,
    preparing: options.Preparing,
    selecting: options.Selecting,
    fitting: TableFitting,
    reading: TableReading,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Map images or a table's rows in two dimensions.

    Prints the coordinates as CSV; with --report it draws the map and writes them there. The
    options from --kind to --label-regex are for images, and those from --scale to --exclude for
    tables. --encoding and --variable serve both.

    Example: facerec embed orl --method tsne --report map/
    """
    from facerec.data.loading import load_dataset
    from facerec.report.records import as_csv
    from facerec.workflows.embed import Points, embed
    from facerec.workflows.tables.opening import is_table_to_map, open_table

    for_images, for_tables = preparing.given() | selecting.given(), reading.given()
    seed = for_images.pop("seed", 0)
    for shared in for_images.keys() & for_tables.keys():
        del for_images[shared], for_tables[shared]
    if is_table_to_map(data, bool(for_tables), reading.encoding):
        options.refuse(for_images, f"is for images, and {data} is a table")
        points = Points.of_table(
            open_table(Path(data), reading.given()), fitting.scale, fitting.colour_by
        )
    else:
        dataset = load_dataset(data, **preparing.given(), **selecting.given())
        options.refuse(fitting.given() | for_tables, f"is for tables, and {data} is not")
        points = Points.of_images(dataset)
    result = embed(points, method.value, sample=sample, seed=seed, draw=bool(report))
    if json or report:
        finish(result, json, report)
    else:
        sys.stdout.buffer.write(as_csv(result.tables["coordinates"].to_dict("list")))
        note(f"{result.headline} Add --report DIR to draw it.")
