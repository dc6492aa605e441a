"""Packet authentication and storage."""
