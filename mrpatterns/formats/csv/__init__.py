"""CSV and TSV: the layout, its quotes, its two parsers and its writer."""
