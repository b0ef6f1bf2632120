"""Where a timed run's cycles went: gathered, told in a sentence, listed and drawn."""
