"""Recordings, labels and feature traces."""
