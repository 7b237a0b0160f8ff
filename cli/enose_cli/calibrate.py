"""`enose calibrate`."""

import typer

from enose_cli import options
from enose_cli.output import print_json, warn


def command(
    model: options.Model,
    data: options.Data,
    output: options.ModelOutput,
    groups: options.Groups = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Update a model for drift from a few new labelled samples."""
    from enose_trainer.calibration import calibrate
    from enose_trainer.data import read_data
    from enose_trainer.model_file import check_destination, load_nose, save_nose

    check_destination(output)
    nose = load_nose(model)
    dataset = read_data(data, options.names(groups), nose.layout, nose.labels)
    result = calibrate(nose, dataset, seed)
    save_nose(result.nose, output)
    if json:
        keys = ("samples", "before", "after", "added", "uncovered")
        print_json({key: getattr(result, key) for key in keys})
    else:
        if result.before is not None:
            after = "" if result.after is None else f", {result.after:.0%} after (held out)"
            typer.echo(f"Accuracy on the new samples: {result.before:.0%} before{after}")
        if result.added:
            typer.echo(f"New labels: {', '.join(result.added)}")
        typer.echo(f"Wrote {output}, calibrated on {result.samples:,} samples")
    if result.uncovered:
        warn(f"no new sample of {', '.join(result.uncovered)}: their drift is only estimated")
