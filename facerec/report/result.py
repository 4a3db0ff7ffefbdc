"""Findings that can save themselves as a report, and show themselves in Jupyter."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from facerec.report.findings import Findings
from facerec.translation import in_language


class Result(Findings):
    """What an exercise found. In Jupyter it shows itself as a section of the report.

    Attributes
    ----------
    headline : str
        The main result, in one sentence.
    numbers : dict
        The results that go into results.json.
    tables : dict of str to pandas.DataFrame
        The tables, by name.
    figures : dict of str to matplotlib.figure.Figure
        The figures, by name.
    checks : list
        The claims that were tested. Each has the texts `claim`, `measured` and `threshold`, and
        `holds`, which is True or False.
    reading : list of str
        Paragraphs that say what the results mean.
    warnings : list of str
        The warnings that were given while the exercise ran.
    settings : dict
        The settings with which the exercise ran.
    models : dict of str to Recognizer
        The models that the exercise trained, if any.

    Examples
    --------
    >>> import facerec
    >>> result = facerec.sheet.run("cloud-3d")
    >>> result.numbers["eigenvalues"].round(2).tolist()
    [2.05, 0.62, 0.33]
    >>> list(result.figures)
    ['cloud', 'scores']
    >>> all(check.holds for check in result.checks)
    True
    """

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the result as a report, with its figures and tables, as HTML and as LaTeX.

        Inside ``with facerec.figures.styled(width=...)`` the figures are drawn for that width.

        Parameters
        ----------
        folder : str or path
            Where the report goes. The folder is created if it does not exist.

        Returns
        -------
        pathlib.Path
            The path of the report's page, index.html.
        """
        from facerec.report.folder import write_report

        with in_language(self.language):
            return write_report([self], Path(folder), self.title)

    def add_rows(
        self, name: str, caption: str, formats: Mapping[str, str], rows: Sequence[Sequence[Any]]
    ) -> None:
        """A table from its rows. `formats` holds the title and the format of each column."""
        self.add_table(name, caption, by_column(list(formats), rows), formats, shown=len(rows))

    def _repr_html_(self) -> str:
        from facerec.report.page import fragment

        with in_language(self.language):
            return fragment(self)


def by_column(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, list[Any]]:
    """A table's columns, from its rows."""
    return {name: [row[at] for row in rows] for at, name in enumerate(names)}
