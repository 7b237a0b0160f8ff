"""The rig: what is wired to a board and how it sniffs, as `rig.toml` states it."""

from enose_deploy.rig.board_config import board_config, driver_files
from enose_deploy.rig.description import card_keys, check_same, describe
from enose_deploy.rig.fit import Source, check_fit
from enose_deploy.rig.loading import load_rig
from enose_deploy.rig.parts import Rig, RigChannel
from enose_deploy.rig.writing import PRESETS, rig_text, write_rig

__all__ = [
    "PRESETS",
    "Rig",
    "RigChannel",
    "Source",
    "board_config",
    "card_keys",
    "check_fit",
    "check_same",
    "describe",
    "driver_files",
    "load_rig",
    "rig_text",
    "write_rig",
]
