"""A checked rig in words, as `enose init` prints it."""

from enose_deploy.rig.parts import Rig, RigChannel

USB_SPARE_MA = 400
"""A USB port gives 500 mA, and the board itself takes about 100 mA of that."""

CHANNEL_COLUMNS = ("channel", "sensor", "role", "unit", "readable range")


def channel_rows(rig: Rig) -> list[tuple[str, ...]]:
    """Return a row of text for each channel of `rig`, in the order of `CHANNEL_COLUMNS`."""
    return [(c.name, c.sensor, c.role, c.unit, _readable_range(c)) for c in rig.channels]


def rig_notes(rig: Rig) -> list[str]:
    """Return sentences about the slow chips, the duty cycle and the heater current of `rig`."""
    notes = [
        f"{', '.join(c.name for c in driver.channels if c)}: a new value comes every "
        f"{driver.update_s:.3g} s. The readings in between repeat the last value."
        for driver in rig.drivers
        if driver.holds
    ]
    if duty := rig.duty_cycle:
        notes.append(
            f"After every {duty.scans} readings, the BME688 sleeps for "
            f"{duty.sleeps / rig.rate_hz:.0f} s and the board takes no readings."
        )
    if rig.heater_power == "external":
        source = "from their own supply"
    else:
        source = f"from USB, which is {'too much' if rig.heater_ma > USB_SPARE_MA else 'safe'}"
    return [*notes, f"The heaters draw about {rig.heater_ma:.0f} mA {source}."]


def with_prefix(value: float, unit: str) -> str:
    """Spell a value with its unit. Ohms and volts get three digits and a metric prefix.

    >>> with_prefix(104_400, "ohm"), with_prefix(0.08, "V"), with_prefix(1022, "count")
    ('104 kohm', '80 mV', '1022 count')
    """
    if unit not in ("ohm", "V"):
        return f"{value:g} {unit}"
    value = float(f"{value:.3g}")
    prefixes = ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""))
    size, prefix = next((pair for pair in prefixes if value >= pair[0]), (1e-3, "m"))
    return f"{value / size:g} {prefix}{unit}"


def _readable_range(channel: RigChannel) -> str:
    if channel.readable is None:
        return "not known"
    return " to ".join(with_prefix(end, channel.unit) for end in channel.readable)
