"""The trained model: its layers, its size and the checks on a saved one."""
