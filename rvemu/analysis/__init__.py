"""Words and pictures for what the engine recorded."""
