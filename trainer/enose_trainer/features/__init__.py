"""From recordings to features: the onset, the windows, the front end and the table of features."""
