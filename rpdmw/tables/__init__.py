"""Reading and writing rows: text lines, JSON, CSV, TSV and Parquet, gzipped or not."""

from rpdmw.tables.columns import Row
from rpdmw.tables.formats import FORMATS
from rpdmw.tables.labels import label_key, label_name, label_names
from rpdmw.tables.read import open_table, read_examples
from rpdmw.tables.table import Table
from rpdmw.tables.write import to_json, write_rows

__all__ = [
    "FORMATS",
    "Row",
    "Table",
    "label_key",
    "label_name",
    "label_names",
    "open_table",
    "read_examples",
    "to_json",
    "write_rows",
]
