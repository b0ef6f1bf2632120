"""Machine state and the loops that advance it, in the subset of Python that is compiled."""
