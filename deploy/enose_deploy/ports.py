"""Finding a board's serial port and opening it, with a reason when that fails."""

import errno

import serial
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial.tools.list_ports import comports

from enose_trainer.errors import EnoseError

VIRTUAL = "virtual"


def find_port() -> str:
    """The one USB serial port."""
    ports = sorted(str(port.device) for port in comports() if port.vid is not None)
    if not ports:
        raise EnoseError(
            "no board found: plug one in with a USB cable that carries data, "
            f"or use --port {VIRTUAL} to try without hardware"
        )
    if len(ports) > 1:
        raise EnoseError(f"several boards found ({', '.join(ports)}): choose one with --port")
    return ports[0]


def open_port(port: str, timeout_s: float) -> SerialTransport:
    """mpremote's transport on `port`. Reads and writes give up after `timeout_s`."""
    try:
        transport = SerialTransport(port, timeout=timeout_s)
    except (TransportError, ValueError) as error:
        raise EnoseError(f"{port}: {_why_not(port)}") from error
    transport.serial.write_timeout = timeout_s
    return transport


def _why_not(port: str) -> str:
    """mpremote does not pass the cause on, so ask pyserial."""
    try:
        serial.serial_for_url(port, baudrate=115200, exclusive=True).close()
    except (OSError, ValueError) as error:
        number = getattr(error, "errno", None)
        if number == errno.ENOENT:
            return "no such port. Is the board plugged in?"
        if number == errno.EACCES:
            return "no permission to use the port. On Linux, join the dialout group"
        if number not in (errno.EAGAIN, errno.EBUSY):
            return f"cannot open the port: {error}"
    return "the port is in use. Close Thonny, mpremote or any other program that has it open"
