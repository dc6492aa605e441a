"""Position estimators for one stationary jammer."""
