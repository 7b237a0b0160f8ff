"""The name and the role of each column in a raw table."""
