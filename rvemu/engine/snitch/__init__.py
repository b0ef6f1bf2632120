"""The units of a Snitch cluster. The untimed and timed loops share their state and verbs."""
