"""The kernels: the same integer layers, written for speed on different firmware.

- `portable` is plain Python and runs anywhere.
- `viper` needs a native emitter, and `thumb` an ARM core. Both leave what is seldom used, or
  costs little, to `light`, which is imported only for a model that needs it.

Each is a module of its own, because firmware without an emitter cannot compile a module that uses
it. A layer is `function(layer, source, target, extra)`: the record's words, two buffers, and the
record's bytes or a second buffer. docs/arithmetic.md gives the layouts. The loader checks every
size, and no value in a buffer can steer a kernel outside one.
"""
