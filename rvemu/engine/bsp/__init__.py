"""Bulk-synchronous tiles: the exchange between their memories, the sync, and their timing."""
