"""What the lessons call: `show` displays real source, and `grade` judges an exercise.

A lecturer can set further exercises with the four kinds `Implement`, `Satisfy`, `Expose` and
`StateLaw`.
"""

from kmref.course.catalogue import exercises, grade
from kmref.course.grades import Exercise, Grade
from kmref.course.kinds import Expose, Implement, Satisfy, StateLaw
from kmref.course.source import show

__all__ = [
    "Exercise",
    "Expose",
    "Grade",
    "Implement",
    "Satisfy",
    "StateLaw",
    "exercises",
    "grade",
    "show",
]
