"""From a path to blocks of bytes."""
