"""Shows the nose's state and verdict on an SSD1306 OLED display of 128 x 64 pixels.

Flash a model first. Then install the display's driver, and copy this file as main.py:

    mpremote mip install ssd1306
    mpremote cp oled_display.py :main.py
"""

from time import sleep_ms

import enose_board
from machine import I2C, Pin
from ssd1306 import SSD1306_I2C

# These are Pico pins. Use a bus that the rig does not use, or the same pins as the rig's [i2c].
I2C_BUS, SDA_PIN, SCL_PIN = 1, 6, 7

LINE_PIXELS = 12
PROMPTS = {
    "warming": "Warming up",
    "baseline": "Keep air clean",
    "ready": "Ready",
    "sniffing": "Sniffing",
    "recovering": "Take it away",
    "fault": "Sensor fault",
}


def verdict_lines(verdict):
    """The lines that describe a verdict. The display's font has only ASCII characters."""
    if verdict["unknown"]:
        return ["unknown odour"]
    lines = [verdict["label"]] if verdict["label"] else []
    if lines and verdict["confidence"] is not None:
        lines.append("%.0f%% sure" % (100 * verdict["confidence"]))
    amounts = verdict.get("amounts") or {"amount": verdict.get("amount")}
    return lines + ["%s %.3g" % item for item in sorted(amounts.items()) if item[1] is not None]


class Screen:
    def __init__(self):
        self._bus = I2C(I2C_BUS, sda=Pin(SDA_PIN), scl=Pin(SCL_PIN), freq=100_000)
        self._display = None
        self._shown = None
        self._missed = False

    def on_event(self, event):
        if event.get("notice") == "missed":
            self._missed = True
        elif event.get("state") == "ready":
            self._missed = False

    def update(self, nose):
        """Draw the screen if it has changed. Sending it takes about 0.1 s."""
        verdict = nose.verdict()
        lines = [PROMPTS[nose.state()]]
        if self._missed:
            lines.append("Sample missed")
        elif verdict:
            lines += verdict_lines(verdict)
        if nose.drifted():
            lines.insert(1, "Drift warning")
        if lines == self._shown:
            return
        self._shown = lines
        try:
            self._display = self._display or SSD1306_I2C(128, 64, self._bus)
            self._display.fill(0)
            for number, line in enumerate(lines):
                self._display.text(line, 0, number * LINE_PIXELS)
            self._display.show()
        except OSError:
            self._display = None  # The display is unplugged. The nose runs on without it.


def main():
    screen = Screen()
    with enose_board.load(on_event=screen.on_event) as nose:
        while True:
            wait_ms = nose.step()
            screen.update(nose)
            sleep_ms(wait_ms)


if __name__ == "__main__":
    main()
