"""Speed and footprint beside peers. `python -m benchmarks` runs them all."""
