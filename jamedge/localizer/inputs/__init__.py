"""Reports as columns, their local projection, and observations."""
