"""RINEX 2, 3 and 4 observation files."""
