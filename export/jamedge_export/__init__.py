"""Training, export and evaluation: everything that needs PyTorch (extra `train`)."""
