import doctest
import pkgutil
from importlib import import_module

import pytest

EXAMPLES = [
    docstring
    for package in map(import_module, ("enose_trainer", "enose_export", "enose_deploy"))
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    for docstring in doctest.DocTestFinder().find(import_module(module.name))
    if docstring.examples
]


@pytest.mark.parametrize("docstring", EXAMPLES, ids=lambda docstring: docstring.name)
def test_the_examples_in_docstrings_hold(docstring):
    assert not doctest.DocTestRunner().run(docstring).failed
