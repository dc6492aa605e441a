"""Training of the localizer's networks, and the neural methods of Nardin et al. (2023)."""
