"""`enose evaluate`."""

from enose_cli import options
from enose_cli.output import print_json, warn
from enose_cli.scores import evaluation_json, print_evaluation


def command(
    model: options.Model,
    data: options.Data,
    groups: options.Groups = None,
    json: options.Json = False,
) -> None:
    """Score a model on labelled data."""
    from enose_trainer.data import read_data
    from enose_trainer.evaluation import evaluate
    from enose_trainer.model_file import load_nose

    nose = load_nose(model)
    dataset = read_data(data, options.names(groups), model=nose)
    evaluation = evaluate(nose, dataset)
    unseen = [label for label in dataset.labels if nose.labels and label not in nose.labels]
    if json:
        print_json(evaluation_json(evaluation) | {"unseen_labels": unseen})
    else:
        print_evaluation(evaluation, nose.amount_unit)
    if unseen:
        warn(f"the model never saw {', '.join(unseen)}, so accuracy counts those samples as wrong")
