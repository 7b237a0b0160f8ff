"""`--stream PORT`: recording and judging the readings that any sketch prints to a serial port."""

from enose_deploy.stream.options import Stream

__all__ = ["Stream"]
