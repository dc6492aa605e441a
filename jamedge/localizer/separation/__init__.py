"""Separation of several jammers, and tracking of moving ones."""
