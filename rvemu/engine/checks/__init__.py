"""What `--check` does while a program runs. docs/checking.md says how a new unit joins in."""
