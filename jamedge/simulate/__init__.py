"""Simulated jammers and receivers, for the demo, the tests and training."""
