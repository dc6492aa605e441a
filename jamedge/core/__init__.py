"""Records and utilities that every other package uses. It imports none of them."""
