"""What stands in for a board's chips and clock on the virtual board."""

from pathlib import Path

from enose_deploy.emulators.virtual import Hardware

HARDWARE = Hardware((Path(__file__).parent / "micropython",), "import clock\nclock.install()")
