"""A simulated sensor's name decides how it responds."""

import numpy as np

from enose_deploy.virtual.named_sensors import sensors_named
from enose_trainer.simulation import LIQUORS, sensor_array


def responses(array):
    return np.array([array.clean_ohms * array.response(odour) for odour in LIQUORS])


def test_numbered_sensors_are_those_of_the_simulated_data():
    expected = responses(sensor_array(8))[:, [6, 1, 3]]
    np.testing.assert_allclose(responses(sensors_named(["s7", "S2", "s4"])), expected)


def test_a_sensor_does_not_depend_on_the_others():
    whole = responses(sensors_named(["gm102b", "gm302b", "mq135", "s1"]))
    np.testing.assert_allclose(responses(sensors_named(["mq135", "gm102b"])), whole[:, [2, 0]])
    assert len(np.unique(whole[0])) == 4
