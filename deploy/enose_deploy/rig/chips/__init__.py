"""The description of each kind of chip: its keys in the rig file, its channels and its timing.

Each module here has a class `Description`, which is a subclass of `enose_deploy.rig.chip.Chip`.
The modules are found by listing this folder, so a new one does not have to be registered.
"""
