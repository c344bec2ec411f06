"""Laws and operations as values, and the catalogue of those in `kmref.operations`."""

from kmref.laws.catalogue import all_laws, laws_of, operation_named, operations
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.subject import Subject

__all__ = [
    "Comparison",
    "Difficulty",
    "Law",
    "Operation",
    "Subject",
    "all_laws",
    "laws_of",
    "operation_named",
    "operations",
]
