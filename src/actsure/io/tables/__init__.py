"""Plain tables: CSV, TSV and workbooks."""
