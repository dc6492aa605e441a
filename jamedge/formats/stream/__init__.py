"""Demultiplexing of mixed protocols on one port, and epoch assembly."""
