"""Which files `DATA` means, and what their paths say about them."""
