"""The stencil compiler: from a formula to assembly. docs/compiler.md explains the method.

`lowering` turns a formula into the FPU `operations` of one cell, and a target makes a program of
those. `hosts/generated.py` says which targets a machine gets.
"""
