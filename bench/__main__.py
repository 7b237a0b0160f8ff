"""Run every desktop benchmark; `bench.device` has a make target of its own."""

from importlib import import_module

NAMES = ("accuracy", "trust", "teaching", "methods", "genetic", "agreement", "reading", "speed")

for name in NAMES:
    module = import_module(f"bench.{name}")
    print(f"\n{module.__doc__}".strip().splitlines()[0], flush=True)
    module.main()
