"""From epochs to verdicts: timeline, baseline, features, network and states."""
