"""Operations and their laws as values, and the catalogue of the built-in ones."""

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
