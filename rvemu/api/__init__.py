"""Machines, programs, results and exceptions, as `import rvemu` offers them."""
