"""A report's folder: index.html, report.tex, numbers.tex, results.json, figures/ and tables/."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from facerec.errors import FacerecError, noted_warnings, some, warn
from facerec.files import check_file, check_folder, write_files
from facerec.outputs import record_outputs, recorded_outputs
from facerec.progress import track
from facerec.report import latex
from facerec.report.findings import Findings, Plot, ResultTable, Scene
from facerec.report.records import as_csv, record_of, summary, utf8

# Users have files of these names too. Ours hold these marks.
MARKS = {"index.html": b'<body class="facerec">', "results.json": b'"facerec": "'}
FIGURE_FORMATS = ("png", "pdf", "svg")
SECTIONS = ".sections"


@dataclass(frozen=True)
class Section:
    """One result as it was rendered. It is stored, so that a later run can keep it."""

    record: dict[str, Any]
    html: str
    tex: str
    has_scene: bool
    files: list[str]  # its figures and tables, relative to the report's folder
    language: str = "en"


@dataclass(frozen=True)
class Rendered:
    name: str
    section: Section
    files: dict[str, bytes]  # the content of the section's files


def check_report_folder(folder: Path) -> None:
    """A report replaces an older report, and nothing else."""
    check_folder(folder)
    for name, mark in MARKS.items():
        if (path := folder / name).is_file() and mark not in path.read_bytes():
            raise FacerecError(
                f"{path}: is not from a facerec report; give the report its own folder"
            )


def write_report(results: Sequence[Findings], folder: Path, title: str) -> Path:
    """Render the results, write all the files or none, and return the page's path."""
    check_report_folder(folder)  # before the slow part
    parts = [rendered(result) for result in track(results, "Drawing the report")]
    return write_rendered(parts, folder, title)


def write_rendered(
    parts: Sequence[Rendered],
    folder: Path,
    title: str,
    *,
    contents: Sequence[str] = (),
    fresh: bool = False,
    models: Mapping[Path, bytes] | None = None,
) -> Path:
    """As `write_report`, for results that are rendered already.

    `contents` names, in order, every section that the report can have. Those that an earlier run
    wrote are kept, unless `fresh` is set.
    """
    from facerec.report.page import page

    check_report_folder(folder)
    names = contents or [part.name for part in parts]
    earlier = {name: section for name in names if (section := _stored(folder, name))}
    files = {name: content for part in parts for name, content in part.files.items()}
    made = {part.name: part.section for part in parts}
    kept = {
        name: section
        for name, section in earlier.items()
        if not fresh and all((folder / file).is_file() for file in section.files)
    }
    sections = {name: (kept | made)[name] for name in names if name in kept | made}
    if not fresh and (
        lost := [name for name in _listed(folder) if name in set(names) - {*sections}]
    ):
        warn(
            f"{folder}: some files of {some(lost)} are missing; run again to put that back on the "
            "page"
        )
    if len({section.language for section in sections.values()}) > 1:
        warn(f"{folder}: keeps earlier exercises in another language; --fresh drops them")

    about = summary({name: section.record for name, section in made.items()})
    about["results"] = {name: section.record for name, section in sections.items()}
    has_scene = any(section.has_scene for section in sections.values())
    html = page(title, about, {name: s.html for name, s in sections.items()}, has_scene)
    files["index.html"] = utf8(html)
    files["results.json"] = utf8(json.dumps(about, indent=1, ensure_ascii=False))
    document = latex.document(title, about, {name: s.tex for name, s in sections.items()})
    files |= _unless_edited(folder, "report", document)
    files |= _unless_edited(folder, "numbers", latex.number_macros(about["results"]))
    files |= {_store_of(name): json.dumps(asdict(s)).encode() for name, s in made.items()}
    models = dict(models or {})
    write_files(
        {folder / name: content for name, content in files.items()} | models, lock=list(models)
    )
    # So that a report inside a folder of photos is not read as more photos.
    pictures = {folder / name for name in files if name.endswith(".png")}
    if pictures := pictures - recorded_outputs(folder):
        record_outputs(folder, sorted(pictures))

    for name in _files_of(earlier) - _files_of(sections):
        with suppress(OSError, FacerecError):  # such as a table that is this command's input
            check_file(folder / name)
            (folder / name).unlink()
    return folder / "index.html"


def rendered(result: Findings) -> Rendered:
    from facerec.figures.canvas import encoded_as
    from facerec.report.page import figure_views, section_html

    own, views = {}, {}
    with noted_warnings() as messages:
        for block in result.blocks:
            if isinstance(block, Plot):
                contents = encoded_as(block.figure, FIGURE_FORMATS)
                for format, content in contents.items():
                    own[f"figures/{result.name}-{block.name}.{format}"] = content
                if block.on_page:
                    views[block] = figure_views(block, contents["png"])
            elif isinstance(block, ResultTable):
                own[f"tables/{result.name}-{block.name}.csv"] = as_csv(block.columns)
                if not block.csv_only:
                    own[f"tables/{result.name}-{block.name}.tex"] = utf8(latex.tabular(block))
        tex = latex.section(result)
    result.warnings = list(dict.fromkeys([*result.warnings, *messages]))
    has_scene = any(isinstance(block, Scene) for block in result.blocks)
    html = section_html(result, views)
    section = Section(record_of(result), html, tex, has_scene, list(own), result.language)
    return Rendered(result.name, section, own)


def _listed(folder: Path) -> list[str]:
    """The results of the report that is in the folder now."""
    with suppress(OSError, ValueError, KeyError):
        return list(json.loads((folder / "results.json").read_bytes())["results"])
    return []


def _store_of(name: str) -> str:
    return f"{SECTIONS}/{name}.json"


def _stored(folder: Path, name: str) -> Section | None:
    try:
        return Section(**json.loads((folder / _store_of(name)).read_bytes()))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError):
        warn(f"{folder / _store_of(name)}: cannot be read, so the earlier {name} is not kept")
        return None


def _files_of(sections: Mapping[str, Section]) -> set[str]:
    """The sections' own files. Whatever else a stored list may name is not ours to remove."""
    return set(map(_store_of, sections)) | {
        file
        for name, section in sections.items()
        for file in section.files
        if str(Path(file).parent) in ("figures", "tables") and Path(file).name.startswith(name)
    }


def _unless_edited(folder: Path, stem: str, tex: str) -> dict[str, bytes]:
    """A TeX file, under another name if the user has changed or written the one that is there."""

    def signed(body: bytes) -> bytes:
        return f"% Written by facerec ({hashlib.sha256(body).hexdigest()[:12]})\n".encode() + body

    path = folder / f"{stem}.tex"
    while path.is_file():
        old = path.read_bytes().replace(b"\r\n", b"\n")
        if old == signed(old.partition(b"\n")[2]):
            break
        path = path.with_stem(f"{path.stem}-new")
    if path.stem != stem:
        warn(f"{folder / stem}.tex: holds your own text, so it is kept; the new one is {path.name}")
    return {path.name: signed(utf8(tex))}
