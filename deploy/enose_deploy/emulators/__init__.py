"""Real MicroPython without hardware: the unix port and an emulated Pico."""
