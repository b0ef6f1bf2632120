"""The STX-style machine: its array descriptors and its timing model."""
