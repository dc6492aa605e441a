"""Clustering of reports into incidents, and their localization."""
