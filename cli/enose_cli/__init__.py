"""The `enose` command: each module parses one command, calls a library and prints."""
