"""Steps over frames: keys, aggregators, ordered scans and joins. It knows no file format."""
