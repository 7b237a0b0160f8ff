"""The fake for the driver of parallel mode. One fake chip has both modes."""

from fakes.bme68x import FakeBme68x

Fake = FakeBme68x
