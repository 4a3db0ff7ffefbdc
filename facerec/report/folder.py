"""A report's folder: index.html, report.tex, numbers.tex, results.json, figures/ and tables/."""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import asdict, dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from facerec.errors import FacerecError, noted_warnings, some, warn
from facerec.files import OutputFolder, check_folder, commit
from facerec.privacy import note_data_folder, note_sources, path_shortener
from facerec.progress import track
from facerec.report import latex
from facerec.report.findings import Findings, Plot, ResultTable, Scene
from facerec.report.records import as_csv, record_of, summary, utf8

# Users have files of these names too. Ours hold these marks.
MARKS = {"index.html": b'<body class="facerec">', "results.json": b'"facerec": "'}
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


def check_report_folder(folder: Path, names: Collection[str]) -> None:
    """A report, whose results can have these names, replaces only a report of the same things."""
    check_folder(folder)
    for name, mark in MARKS.items():
        if (path := folder / name).is_file() and mark not in path.read_bytes():
            raise FacerecError(
                f"{path}: is not from a facerec report; give the report its own folder"
            )
    if others := [name for name in _listed(folder) if name not in names]:
        raise FacerecError(
            f"{folder}: holds the report of {some(others)}; give this report its own folder"
        )


def write_report(results: Sequence[Findings], folder: Path, title: str) -> Path:
    """Render the results, write all the files or none, and return the page's path."""
    check_report_folder(folder, [result.name for result in results])  # before the slow part
    parts = [rendered(result) for result in track(results, "Drawing the report")]
    return write_rendered(parts, folder, path_shortener()(title))


def write_rendered(
    parts: Sequence[Rendered],
    folder: Path,
    title: str,
    *,
    contents: Sequence[str] = (),
    fresh: bool = False,
    along_with: Sequence[OutputFolder] = (),
) -> Path:
    """As `write_report`, for results that are rendered already.

    `contents` names, in order, every section that the report can have. Those that an earlier run
    wrote are kept, unless `fresh` is set. The folders `along_with` it are committed at once.
    """
    from facerec.report.page import page

    names = contents or [part.name for part in parts]
    check_report_folder(folder, names)
    earlier = {name: section for name in names if (section := _stored(folder, name))}
    output = OutputFolder(folder, [*map(_store_of, names), *_from_version_0_2(folder, earlier)])
    made = {part.name: _added(part, output) for part in parts}
    kept = {} if fresh else _kept(folder, earlier, names, made)
    sections = {name: (kept | made)[name] for name in names if name in kept | made}
    if len({section.language for section in sections.values()}) > 1:
        warn(f"{folder}: keeps earlier exercises in another language; --fresh drops them")

    about = summary({name: section.record for name, section in made.items()})
    about["results"] = {name: section.record for name, section in sections.items()}
    has_scene = any(section.has_scene for section in sections.values())
    html = page(title, about, {name: s.html for name, s in sections.items()}, has_scene)
    document = latex.document(title, about, {name: s.tex for name, s in sections.items()})
    index = output.add("index.html", utf8(html))
    output.add("results.json", utf8(json.dumps(about, indent=1, ensure_ascii=False)))
    output.add("report.tex", utf8(document))
    output.add("numbers.tex", utf8(latex.number_macros(about["results"])))
    for name in _files_of(earlier) - _files_of(sections):
        output.drop(name)
    commit(output, *along_with)
    return index


def _added(part: Rendered, output: OutputFolder) -> Section:
    """Add the section's files. Where one goes beside a file of the user's, the text follows it."""
    html, tex, files = part.section.html, part.section.tex, []
    for name, content in part.files.items():
        files.append(place := output.add(name, content).relative_to(output.path).as_posix())
        if place != name:
            html, tex = html.replace(name, place), tex.replace(name, place)
    section = replace(part.section, html=html, tex=tex, files=files)
    output.add(_store_of(part.name), json.dumps(asdict(section)).encode())
    return section


def _kept(
    folder: Path, earlier: Mapping[str, Section], names: Collection[str], made: Collection[str]
) -> dict[str, Section]:
    """The sections of earlier runs that this run does not make, and that are still whole."""
    kept = {
        name: section
        for name, section in earlier.items()
        if name not in made and all((folder / file).is_file() for file in section.files)
    }
    note_sources(folder / _store_of(name) for name in kept)
    if lost := [name for name in _listed(folder) if name in set(names) - {*kept, *made}]:
        warn(
            f"{folder}: some files of {some(lost)} are missing; run again to put that back on the "
            "page"
        )
    return kept


def rendered(result: Findings) -> Rendered:
    from facerec.figures.canvas import SAVING, encoded_as
    from facerec.report.page import figure_views, section_html

    for given in result.settings.values():  # they may have been read in another process
        if isinstance(given, str | Path):
            note_data_folder(given)
    shorten = path_shortener()
    result = _with_texts(result, shorten)
    own, views = {}, {}
    with noted_warnings() as messages:
        for block in result.blocks:
            if isinstance(block, Plot):
                contents = encoded_as(block.figure, ["png"] if result.is_draft else SAVING)
                for format, content in contents.items():
                    own[f"figures/{result.name}-{block.name}.{format}"] = content
                if block.on_page:
                    views[block] = [
                        view._replace(tooltips=_with_texts(view.tooltips, shorten))
                        for view in figure_views(block, contents["png"], not result.is_draft)
                    ]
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


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of findings, or of a part of them, in which every text is changed."""
    match value:
        case float() | int() | None:  # most cells of a large table
            return value
        case str() | Path():
            text = change(str(value))
            return value if text == value else text  # which may still have to be translated
        case Mapping():
            return {key: _with_texts(item, change) for key, item in value.items()}
        case list() | tuple():
            return [_with_texts(item, change) for item in value]
        case np.ndarray() if value.dtype.kind in "UO":
            return np.array(_with_texts(value.tolist(), change), object)
        case _ if isinstance(value, Plot) or is_dataclass(value):
            changed = copy(value)
            for name, item in vars(value).items():
                if not name.startswith("_"):
                    object.__setattr__(changed, name, _with_texts(item, change))  # even if frozen
            return changed
    return value


def _listed(folder: Path) -> list[str]:
    """The results of the report that is in the folder now."""
    with suppress(OSError, ValueError, KeyError):
        return list(json.loads((folder / "results.json").read_bytes())["results"])
    return sorted(store.stem for store in folder.glob(_store_of("*")))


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


def _from_version_0_2(folder: Path, sections: Mapping[str, Section]) -> list[str]:
    """The files that version 0.2, which kept no hashes, wrote here and that seem unchanged.

    It wrote each section's store after the other files, and signed its two LaTeX documents.
    """
    found: list[str] = []
    output = OutputFolder(folder)
    for name, section in sections.items():
        if not output.has_written(_store_of(name)):
            written = (folder / _store_of(name)).stat().st_mtime_ns
            found += (
                file
                for file in (*_files_of({name: section}), *MARKS)
                if (folder / file).is_file() and (folder / file).stat().st_mtime_ns <= written
            )
    for path in folder.glob("*.tex") if found else ():
        first, _, body = path.read_bytes().replace(b"\r\n", b"\n").partition(b"\n")
        if first == f"% Written by facerec ({hashlib.sha256(body).hexdigest()[:12]})".encode():
            found.append(path.name)
    return found
