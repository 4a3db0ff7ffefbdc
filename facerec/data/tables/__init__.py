"""CSV, TSV and xlsx files to numbers: file → cells → layout → kinds of column → values."""

from facerec.data.tables.delimited import Row
from facerec.data.tables.file_types import read_cells
from facerec.data.tables.reader import Table, find_column, read_table

__all__ = ["Row", "Table", "find_column", "read_cells", "read_table"]
