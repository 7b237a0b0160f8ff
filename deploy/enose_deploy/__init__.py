"""The desktop's side of a board: the rig, the link, flashing, recording, streams and emulators."""
