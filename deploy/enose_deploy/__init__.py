"""The desktop's side of a board: rig, link, flash, record and the emulators."""
