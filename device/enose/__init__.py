"""The enose runtime for MicroPython."""
