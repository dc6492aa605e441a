"""The pipeline for one receiver: epochs to verdicts and RSS reports."""
