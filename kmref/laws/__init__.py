"""What the checker is made of, for a law or an operation of your own.

An `Operation` is a kind of function that can be checked, such as "gram" or "svm". A `Case` holds
the inputs of one call, and a `Regime` draws one kind of case. A `Law` calls the `Subject`, which is
the function under test, and yields `Comparison`s. `kmref.define_operation` makes all of these from
a formula. `OperationName` is the type of the built-in operations' names.
"""

from kmref.cases.case import Case
from kmref.cases.inputs import Array, Count, Mask, Points, Positive, Seed, Targets, Weights
from kmref.cases.regimes import Regime
from kmref.laws.catalogue import OperationName, all_laws, operation_named, operations
from kmref.laws.comparison import Comparison
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.statement import Law, law
from kmref.laws.subject import Subject

__all__ = [
    "Array",
    "Case",
    "Comparison",
    "Count",
    "Difficulty",
    "Law",
    "Mask",
    "Operation",
    "OperationName",
    "Points",
    "Positive",
    "Regime",
    "Seed",
    "Subject",
    "Targets",
    "Weights",
    "all_laws",
    "law",
    "operation_named",
    "operations",
]
