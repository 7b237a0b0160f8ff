"""Statistics for samples that are not independent: their order, near copies and uncertainty."""
