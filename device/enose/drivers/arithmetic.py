"""Scaling an integer without a large product, for which the board would allocate memory."""


def scale(value: int, numerator: int, denominator: int) -> int:
    """Return exactly `value * numerator // denominator`.

    Every step fits in 31 bits if the arguments and the result do, and 0 < denominator <= 2**23.
    """
    if numerator < 0:
        value, numerator = -value, -numerator
    whole, part = value // denominator, value % denominator
    # Multiply `part` by the numerator six bits at a time, and divide after each step.
    quotient = rest = 0
    shift = 24
    while shift >= 0:
        rest = (rest << 6) + part * (numerator >> shift & 63)
        quotient = (quotient << 6) + rest // denominator
        rest %= denominator
        shift -= 6
    return whole * numerator + quotient
