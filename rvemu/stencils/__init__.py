"""Stencil descriptions, their numpy references, and the host side of the kernels that run them."""
