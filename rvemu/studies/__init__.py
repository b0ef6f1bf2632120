"""The published experiments, and sweeps."""
