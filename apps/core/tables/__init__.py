"""Tables as people save them: delimited text in its many dialects, and XLSX. Free of Django."""

from apps.core.tables.numeric import read_numbers
from apps.core.tables.records import column_key, read_records
from apps.core.tables.table import Table

__all__ = ["Table", "column_key", "read_numbers", "read_records"]
