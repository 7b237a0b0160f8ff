"""Running an Arduino sketch in simavr, with recorded counts in place of its ADC and its clock."""

import re

from tests.c.building import build_sketch, need, run

# Each call of loop() takes the next row. After the last row, the chip stops, and with it simavr.
REPLAY = """
#include <Arduino.h>
#include <avr/sleep.h>
const uint16_t COUNTS[][%(channels)d] PROGMEM = {%(rows)s};
unsigned row;
#define analogRead(pin) int(pgm_read_word(&COUNTS[row][(pin) - A0]))
#define millis() (%(period_ms)dUL * row)
// simavr takes each byte at once. It would sleep in real time if the port were polled.
struct Port : Print {
  void begin(long) { UCSR0B = _BV(TXEN0); }
  size_t write(uint8_t byte) { UDR0 = byte; return 1; }
  operator bool() { return true; }
} port;
#define Serial port
#define loop users_loop
%(sketch)s
#undef loop
extern char __heap_start;
void loop() {
  uint8_t *lowest = (uint8_t *)&__heap_start;
  if (!row) for (uint8_t *at = lowest; at < (uint8_t *)SP - 40; at++) *at = 0xA5;
  users_loop();
  if (++row < sizeof COUNTS / sizeof *COUNTS) return;
  while (*lowest == 0xA5) lowest++;
  Serial.print(F("stack "));
  Serial.println(RAMEND + 1 - unsigned(lowest));
  cli();
  sleep_mode();
}
"""


def with_sensors(example, read_sensors):
    """The example sketch with the user's own function `readSensors`."""
    edited, count = re.subn(r"(?ms)^void readSensors\(\) \{.*?^\}\n", read_sensors, example)
    assert count == 1
    return edited


def sizes(printed):
    """The bytes of flash and of variables in what the builder printed."""
    return [int(n) for n in re.findall(r"(?:Sketch uses|variables use) (\d+) bytes", printed)]


def run_sketch(text, counts, bundle_folder, period_ms=500):
    """The lines that the sketch prints on an Uno. The last gives its bytes of stack."""
    need("simavr")
    rows = ",".join("{" + ",".join(map(str, row)) + "}" for row in counts)
    values = {"channels": len(counts[0]), "rows": rows, "period_ms": period_ms, "sketch": text}
    program, _ = build_sketch(REPLAY % values, bundle_folder)
    printed = run("simavr", "-m", "atmega328p", "-f", "16000000", program).stderr
    return re.findall(r"\x1b\[32m(.*)\.\.$", printed.decode(), re.MULTILINE)
