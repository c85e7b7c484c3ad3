"""Reports: text, tables and figures, written as one HTML page and as loose files."""
