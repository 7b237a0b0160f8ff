"""From rows of text cells to a raw table: its header, its rows, its numbers and its dates."""
