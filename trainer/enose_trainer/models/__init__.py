"""The classical models of machine olfaction, as scikit-learn estimators made of layers."""

from enose_trainer.models.bp import BPClassifier, BPRegressor
from enose_trainer.models.genetic_network import GeneticClassifier, GeneticRegressor
from enose_trainer.models.hopfield import HopfieldClassifier
from enose_trainer.models.pnn import PNNClassifier, PNNRegressor
from enose_trainer.models.rbf import RBFClassifier, RBFRegressor

__all__ = [
    "BPClassifier",
    "BPRegressor",
    "GeneticClassifier",
    "GeneticRegressor",
    "HopfieldClassifier",
    "PNNClassifier",
    "PNNRegressor",
    "RBFClassifier",
    "RBFRegressor",
]
