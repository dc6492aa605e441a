"""Serve verdicts to apps and firmware. firmware_bridge/PROTOCOL.md is the specification."""
