"""One process's shuffle, which spills to disk."""
