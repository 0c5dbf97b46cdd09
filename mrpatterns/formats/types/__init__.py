"""A column's type, and how its values are spelled."""
