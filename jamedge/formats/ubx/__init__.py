"""u-blox UBX."""
