"""Compiled readers of the event log: each is a record, and an `@entry` that takes events."""
