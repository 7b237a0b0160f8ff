"""Scaling an integer without the long product that would allocate."""


def scale(value: int, numerator: int, denominator: int) -> int:
    """Exactly `value * numerator // denominator`.

    No step leaves 31 bits if the arguments and the result fit them, and 0 < denominator <= 2**23.
    """
    if numerator < 0:
        value, numerator = -value, -numerator
    whole, part = value // denominator, value % denominator
    # Long multiplication of `part` by 6-bit digits, dividing as it goes.
    quotient = rest = 0
    shift = 24
    while shift >= 0:
        rest = (rest << 6) + part * (numerator >> shift & 63)
        quotient = (quotient << 6) + rest // denominator
        rest %= denominator
        shift -= 6
    return whole * numerator + quotient
