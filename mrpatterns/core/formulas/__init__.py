"""SQL and Polars expressions, from what the user wrote to what Polars runs."""
