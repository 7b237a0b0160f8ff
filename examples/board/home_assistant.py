"""Publishes the nose's verdicts over MQTT, where Home Assistant finds them by itself.

It needs a board with Wi-Fi. Flash a model, fill in the settings below, and copy two files:

    mpremote cp mqtt.py :
    mpremote cp home_assistant.py :main.py

The nose keeps running while the Wi-Fi or the broker is away, and connects again when it is back.
The connection is not encrypted, so use it only on a network that you trust.
"""

import asyncio
import json

import enose_board
import mqtt

WIFI_NAME, WIFI_PASSWORD = "", ""
# Give the broker's IP address. Looking up a name would hold up the nose while the network is down.
BROKER, PORT = "", 1883
USER, PASSWORD = "", ""
NAME = "enose"  # Each nose needs its own. Use only letters, digits, "_" and "-".

CHECK_S = 0.2  # How often to look for a change that must be published.
PING_S = 20
FIRST_RETRY_S, LONGEST_RETRY_S = 1, 60


class Bridge:
    """Keeps the broker up to date with the nose's present state."""

    def __init__(self):
        self._topic = "enose/%s/state" % NAME
        self._availability = "enose/%s/availability" % NAME
        self._amount_units = None

    def on_event(self, event):
        if event["event"] == "status":
            self._amount_units = sorted(event["amount_units"].items())

    async def run(self, nose):
        client = mqtt.Client()
        retry_s = FIRST_RETRY_S
        while True:
            await asyncio.sleep(retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)
            try:
                await join_wifi()
                will = (self._availability, "offline")
                await client.connect(BROKER, PORT, NAME, will, USER, PASSWORD)
                retry_s = FIRST_RETRY_S
                await self._announce(client)
                await self._follow(client, nose)
            except OSError as error:
                print("MQTT:", error)
            finally:
                await client.close()

    async def _announce(self, client):
        """Describe each value to Home Assistant. A broker that restarts may have forgotten them."""
        measured = {"state_class": "measurement"}
        entities = [
            ("sensor", "odour", {"name": "Odour"}),
            ("sensor", "state", {"name": "State"}),
            ("sensor", "confidence", dict(measured, name="Confidence", unit_of_measurement="%")),
            ("binary_sensor", "fault", {"name": "Fault", "device_class": "problem"}),
            ("binary_sensor", "drift", {"name": "Drift", "device_class": "problem"}),
        ]
        for number, (name, unit) in enumerate(self._amount_units):
            keys = dict(measured, name=name, unit_of_measurement=unit or None)
            entities.append(("sensor", "amount%d" % number, keys))
        for component, key, config in entities:
            config.update(
                unique_id="%s_%s" % (NAME, key),
                state_topic=self._topic,
                value_template="{{ value_json.%s }}" % key,
                availability_topic=self._availability,
                device={"identifiers": [NAME], "name": NAME, "model": "enose"},
            )
            topic = "homeassistant/%s/%s/%s/config" % (component, NAME, key)
            await client.publish(topic, json.dumps(config))

    async def _follow(self, client, nose):
        # The state goes first, so that an old verdict is never shown as available.
        published = self._state(nose)
        await client.publish(self._topic, json.dumps(published))
        await client.publish(self._availability, "online")
        while True:
            for _ in range(round(PING_S / CHECK_S)):
                await asyncio.sleep(CHECK_S)
                state = self._state(nose)
                if state != published:
                    await client.publish(self._topic, json.dumps(state))
                    published = state
            await client.ping()

    def _state(self, nose):
        """A value of None is shown as "Unknown" in Home Assistant."""
        verdict = nose.verdict() or {}
        state = {
            "odour": "unknown odour" if verdict.get("unknown") else verdict.get("label"),
            "state": nose.state(),
            "fault": "ON" if nose.state() == "fault" else "OFF",
            "drift": "ON" if nose.drifted() else "OFF",
        }
        known = {} if verdict.get("unknown") else verdict
        confidence = known.get("confidence")
        state["confidence"] = None if confidence is None else round(100 * confidence)
        for number, (name, _) in enumerate(self._amount_units):
            state["amount%d" % number] = known.get("amounts", {}).get(name, known.get("amount"))
        return state


async def join_wifi():
    """Connect to the Wi-Fi unless the board is connected, or has no WIFI_NAME to join."""
    if not WIFI_NAME:
        return
    import network

    station = network.WLAN(network.STA_IF)
    station.active(True)
    if not station.isconnected():
        station.disconnect()
        station.connect(WIFI_NAME, WIFI_PASSWORD)
    for _ in range(30):
        if station.isconnected():
            return
        await asyncio.sleep(1)
    raise OSError("cannot join the Wi-Fi")


def main():
    if not BROKER:
        raise ValueError("set BROKER in main.py to the IP address of your MQTT broker")
    bridge = Bridge()

    async def both(nose):
        await asyncio.gather(nose.run_async(), bridge.run(nose))

    with enose_board.load(on_event=bridge.on_event) as nose:
        asyncio.run(both(nose))


if __name__ == "__main__":
    main()
