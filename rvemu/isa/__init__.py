"""The instructions, one file per extension."""
