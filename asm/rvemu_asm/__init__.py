"""Text to words to files, for any instruction set that it is handed."""
