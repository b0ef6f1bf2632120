"""The formats of traces. A new one is a `Writer`, and a row of `rvemu.api.trace.FORMATS`."""
