"""Plumbing that every other folder uses: safe writing, limits, settings and progress."""
