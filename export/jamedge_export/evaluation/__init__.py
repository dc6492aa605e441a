"""Scores of a model and of reference detectors, as tables and plots."""
