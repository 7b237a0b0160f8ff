"""Accuracy on the public data sets, with default options."""

from dataclasses import replace

import numpy as np

from bench.figures import data_folder, figure
from bench.subsets import drift_batches, random_split
from enose_trainer.data import read_data
from enose_trainer.data.dataset import Dataset
from enose_trainer.evaluation import Evaluation, evaluate, predict
from enose_trainer.training import fit, train


def main() -> None:
    recordings()
    drift()
    amounts()


def recordings() -> None:
    folder = data_folder()
    wine = train(read_data(folder / "wine" / "quality.toml"))
    figure("wine, held out by bottle", wine.held_out.accuracy or 0, at_least=0.97)
    flagged = "flagged" if "clean_air" in wine.controls.alarms else "NOT FLAGGED"
    figure(f"wine, from the clean air alone ({flagged})", wine.controls.clean_air or 0)
    spirits = train(read_data(folder / "spirits"))
    figure("spirits, held out by place", spirits.held_out.accuracy or 0)
    figure("spirits, chance", spirits.controls.chance)
    baijiu = train(read_data(folder / "baijiu"))
    figure("baijiu, held out by recording (it has no groups)", baijiu.held_out.accuracy or 0)


def drift() -> None:
    batches = drift_batches()
    noses = [fit(batch) for batch in batches[:-1]]
    following = [evaluate(nose, batch) for nose, batch in zip(noses, batches[1:], strict=True)]
    figure("drift, trained on batch k−1, tested on k", _mean(following), at_least=0.82)
    later = [evaluate(noses[0], batch) for batch in batches[1:]]
    figure("drift, trained on batch 1, tested on 2 to 10", _mean(later), at_least=0.58)
    rescaled = fit(_in_thousands(batches[0]))
    same = [
        predict(rescaled, _in_thousands(batch)).verdicts.best == found.verdicts.best
        for batch, found in zip(batches[1:], later, strict=True)
    ]
    share = float(np.concatenate(same).mean())
    figure("drift, same label after dividing the data by 1,000", share, "{:.2%}", at_least=1)


def amounts() -> None:
    folder = data_folder()
    training, test = random_split(read_data(folder / "drift-ppm", ("6",)), test_share=0.3)
    ppm = evaluate(fit(training), test).amount_scores
    ethanol = train(read_data(folder / "wine" / "ethanol.toml")).held_out.amount_scores
    assert ppm is not None and ethanol is not None
    figure("drift-ppm batch 6, R² on a random 30%", ppm.r2, "{:.3f}", at_least=0.98)
    figure("drift-ppm batch 6, median relative error", ppm.median_relative_error)
    figure("ethanol in water, R² held out by recording", ethanol.r2, "{:.3f}", at_least=0.85)


def _mean(evaluations: list[Evaluation]) -> float:
    return float(np.mean([evaluation.accuracy or 0 for evaluation in evaluations]))


def _in_thousands(dataset: Dataset) -> Dataset:
    samples = (replace(sample, readings=sample.readings / 1000) for sample in dataset.samples)
    return replace(dataset, samples=tuple(samples))


if __name__ == "__main__":
    main()
