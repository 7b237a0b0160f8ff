"""The C runtime beside emlearn, with the same 128-32-6 network on the same emulated Cortex-M0+.

enose starts from raw readings, and also gives the confidence and the unknown test. emlearn gets the
scaled features for free, and gives only the label. It runs in its default form, which uses
floating point.
"""

import tempfile
from pathlib import Path

import emlearn
import numpy as np
from emlearn.net import c_generate_net_loadable

from bench.cortex import Program
from bench.figures import data_folder, figure
from enose_export.arduino import LIBRARY, library_files
from enose_export.quantiser import quantise
from enose_trainer.common.arrays import Floats
from enose_trainer.data import read_data
from enose_trainer.nose.layers import Activation, Dense
from enose_trainer.nose.model import Nose
from enose_trainer.recipe import Recipe
from enose_trainer.training import fit

ROWS = 12
OURS = """#include "enose_trained.h"
static enose nose;
int begin(void) { return enose_begin(&nose, 0); }
int verdict(const int32_t *reading)
{
    enose_feed(&nose.model, reading);
    enose_decide(&nose.model);
    return (int)nose.model.label;
}
"""
THEIRS = "\nint verdict(const float *features) { return net_predict(features, 128); }\n"


def main() -> None:
    drift = read_data(data_folder() / "drift", ("1", "2", "3", "4", "5", "6"))
    nose = fit(drift, Recipe("bp", "none", hidden=(32,)))
    chosen = np.random.default_rng(0).choice(len(drift.samples), ROWS, replace=False)
    rows = np.stack([drift.samples[index].readings for index in chosen])
    for options in ("-O2", "-Os"):
        with tempfile.TemporaryDirectory() as scratch:
            cycles, flash = measure_enose(nose, rows, Path(scratch), options)
            rival_cycles, rival_flash = measure_emlearn(nose, rows, Path(scratch), options)
        rival = f"emlearn {emlearn.__version__} {options}"
        figure(f"enose {options}: cycles for a verdict", cycles, "{:,.0f}")
        figure(f"{rival}: cycles for a verdict", rival_cycles, "{:,.0f}")
        figure(f"{options}: times as fast", rival_cycles / cycles, "{:.1f}", at_least=5)
        figure(f"{rival}: bytes of flash", rival_flash, "{:,.0f}")
        figure(f"enose {options}: bytes of flash", flash, "{:,.0f}", at_most=rival_flash)


def measure_enose(nose: Nose, rows: Floats, folder: Path, options: str) -> tuple[float, int]:
    """The median cycles of a verdict, and the flash."""
    model = quantise(nose)
    for name, content in library_files(nose, model).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    source = folder / LIBRARY / "src"
    (source / "main.c").write_text(OURS, encoding="ascii")
    program = Program(source.glob("*.c"), ["begin", "verdict"], options)
    np.testing.assert_equal(program.call("begin")[0], 0)
    integers = model.to_integers(rows)
    labels, cycles = np.transpose(
        [program.call("verdict", program.core.place(x)) for x in integers]
    )
    np.testing.assert_array_equal(labels, model.run(integers).label)
    return float(np.median(cycles)), program.flash_bytes


def measure_emlearn(nose: Nose, rows: Floats, folder: Path, options: str) -> tuple[float, int]:
    """The same for emlearn's code, with the float weights of the same classifier."""
    layers = nose.network.layers
    last = nose.network.outputs["scores"] - 1
    hidden, activation, output = layers[last - 2 : last + 1]
    assert isinstance(hidden, Dense) and isinstance(output, Dense)
    assert isinstance(activation, Activation) and activation.function == "tanh"
    weights, biases = [hidden.weights.T, output.weights.T], [hidden.bias, output.bias]
    code = c_generate_net_loadable(["tanh", "identity"], weights, biases, prefix="net")
    (folder / "net.c").write_text(code + THEIRS, encoding="ascii")
    small_library = ("--specs=nano.specs", "--specs=nosys.specs")
    include = f"-I{emlearn.includedir}"
    program = Program([folder / "net.c"], ["verdict"], options, include, *small_library)
    features = nose.frontend.features(nose.frontend.levels(rows)).astype("<f4")
    places = [program.core.place(row.tobytes()) for row in features]
    labels, cycles = np.transpose([program.call("verdict", place) for place in places])
    np.testing.assert_array_equal(labels, nose.judge(rows).best)
    return float(np.median(cycles)), program.flash_bytes


if __name__ == "__main__":
    main()
