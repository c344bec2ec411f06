"""A kind of function that can be checked, with all that the checker knows of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Generic, Self

from kmref.cases.case import C, require_record
from kmref.cases.inputs import AnyKernel, Array, Keyword, Seed
from kmref.cases.scope import Scope
from kmref.laws.relations import batch_law, linearity_law, permutation_law
from kmref.laws.sequences import history, sequence_law
from kmref.laws.statement import Law
from kmref.laws.subject import Subject
from kmref.runtime.caching import cached_property

if TYPE_CHECKING:
    from kmref.checking.suspects.evidence import Evidence


class Difficulty(Enum):
    """What an exception or a result that is not finite means on some case."""

    ORDINARY = auto()  # a fault
    DELICATE = auto()  # instability: a sound algorithm copes, but one that cancels need not
    SINGULAR = auto()  # a refusal, and no fault
    # These have a well-defined answer. An exception is a refusal, but NaN is none.
    REFUSABLE = auto()  # it is a fault
    NEARLY_SINGULAR = auto()  # it is instability

    @property
    def may_be_refused(self) -> bool:
        return self not in (Difficulty.ORDINARY, Difficulty.DELICATE)


def _unknown_work(rows: int, columns: int) -> float:
    """Enough for a truth that factors a matrix of all the rows several times."""
    return 200_000 + rows**2 * (20 + columns + rows / 50)


@dataclass(frozen=True, eq=False, repr=False)
class Operation(Generic[C]):
    """A function of the fields of `inputs`, in their order.

    outputs     the axes of each: "n m", "" for a number or "*" for any shape. An axis that no
                input has is free. A function returns one output bare, and several in a dict
    own         kmref's function of this signature
    exact       the same, correctly rounded, if the outputs are unique. Vectors need it
    truth       the law that calls the subject once and judges every output against the truth.
                Suspects, sequences of calls and the reported sensitivity rest on it
    further     the other laws
    suspects    yields the causes that fit a failure, the likeliest first
    valid       rules out cases that the shrinker must not make, nor a file hold. The first
                line of its docstring says which
    difficulty  what it means if the subject gives no answer on a case
    trend_degree  the largest `Kernel.trend_degree` that it takes: −1 for definite kernels only
    facts       the special facts that its laws take into account, such as "jitter"
    settled     for a case that the search has edited: the same with the inputs that depend on
                the others put right, or None if it is no fair question in that scope
    work        what a case with n and m rows of d columns costs to answer and to judge, in
                kernel values. It limits the sizes that the search tries
    scales      the scale of an output on a case, if it may be more than its largest true entry.
                A declared accuracy is a share of it

    With a truth, each of these gives a law between calls. Axes are listed as in "n m".

    rowwise     axes, as of test points, along which a row's outputs depend on no other row
    unordered   axes, as of training points, whose order changes only the order of the outputs
    linear      for an array such as y, the outputs that are linear in it
    """

    name: str
    inputs: type[C]
    outputs: Mapping[str, str]
    _: KW_ONLY
    own: Callable[..., object]
    truth: Law[C] | None
    exact: Callable[..., object] | None = None
    further: Sequence[Law[C]] = ()
    suspects: Callable[["Evidence[C]"], Iterable[str]] = lambda evidence: ()
    valid: Callable[[C], bool] = lambda case: True
    difficulty: Callable[[Subject, C], Difficulty] = lambda subject, case: Difficulty.ORDINARY
    trend_degree: float = float("inf")
    facts: Sequence[str] = ()
    scales: Mapping[str, Callable[[C], float]] = field(default_factory=dict)
    rowwise: str = ""
    unordered: str = ""
    linear: Mapping[str, Sequence[str]] = field(default_factory=dict)
    settled: Callable[[Scope, C], C | None] = lambda scope, case: case
    work: Callable[[int, int, int], float] = lambda n, m, d: _unknown_work(n + m, d)

    def __post_init__(self) -> None:
        require_record(self.inputs)
        axes = self.outputs.values() if isinstance(self.outputs, Mapping) else ()
        if {*map(type, axes)} != {str}:
            raise TypeError(
                f'outputs must map names to axes, as {{"K": "n m"}}, not {self.outputs!r}'
            )
        for law in self.further:
            if not isinstance(law, Law):
                raise TypeError(f"{law!r:.60} is not a law; mark it with @kmref.laws.law(...)")
        self._require_known_names()
        if not self.laws:
            raise ValueError(f"the operation {self.name} has no law")
        ids = [law.id for law in self.laws]
        for law in self.laws:
            if ids.count(law.id) > 1:
                raise ValueError(f"the operation {self.name} has two laws with the id {law.id!r}")
            if not law.regimes:
                raise ValueError(f"the law {law.id} needs regimes, as {self.name} has no truth")

    def _require_known_names(self) -> None:
        axes = {axis for name in self.arguments for axis in self.inputs.axes(name)}
        arrays = {name for name, shape in self.arguments.items() if shape}
        outputs = [name for names in self.linear.values() for name in names]
        for what, given, known in (
            ("rowwise", self.rowwise.split(), axes & {*" ".join(self.outputs.values()).split()}),
            ("unordered", self.unordered.split(), axes),
            ("linear", self.linear, arrays),
            ("linear", outputs, set(self.outputs)),
        ):
            for name in set(given) - known:
                raise ValueError(
                    f"{what} has {name!r}, but may have only {', '.join(sorted(known))}"
                )

    def __repr__(self) -> str:
        return f"<operation {self.name}({', '.join(self.arguments)})>"

    def with_laws(self, *laws: Law[C]) -> Self:
        """The same operation, held to these laws as well."""
        return replace(self, further=(*self.further, *laws))

    @cached_property
    def sequence(self) -> Law[C] | None:
        """Without a truth to compare with, a stale answer cannot be told from a fresh one."""
        return self.truth and sequence_law(self, self.truth)

    @cached_property
    def relations(self) -> tuple[Law[C], ...]:
        """The laws between calls that the declarations give, unless `further` has its own."""
        wanted = {
            batch_law: self.rowwise,
            permutation_law: self.unordered,
            linearity_law: self.linear,
        }
        laws = (make(self) for make, declared in wanted.items() if declared and self.truth)
        return tuple(law for law in laws if all(law.id != other.id for other in self.further))

    @cached_property
    def laws(self) -> tuple[Law[C], ...]:
        usual = self.truth.regimes if self.truth else ()
        further = (law if law.regimes else replace(law, regimes=usual) for law in self.further)
        return tuple(filter(None, (self.truth, *further, *self.relations, self.sequence)))

    def requires(self, law: Law[C]) -> bool:
        """Whether a pass means nothing unless this law judged the outputs."""
        return self.truth is None or law is self.truth

    def require_valid(self, case: C) -> None:
        """For a case from a file, which anyone may have edited."""
        if not all(map(self.valid, history(case))):
            rule = (self.valid.__doc__ or "").partition("\n")[0].rstrip(".")
            raise ValueError(f"these arguments are no case of {self.name}" + (rule and f". {rule}"))

    @cached_property
    def arguments(self) -> dict[str, str]:
        """The axes of each positional argument of the call."""
        return {
            name: kind.axes if isinstance(kind, Array) else ""
            for name, kind in self.inputs.declared().items()
            if not (isinstance(kind, Keyword) or (isinstance(kind, Array) and kind.hidden))
        }

    def call_text(self, name: str, keywords: Iterable[str] = ()) -> str:
        """Such as "fn(kernel, X, y, weights=weights)"."""
        return f"{name}({', '.join([*self.arguments, *(f'{k}={k}' for k in keywords)])})"

    def keywords_for(self, facts: Mapping[str, object]) -> list[str]:
        """The keyword inputs that these facts switch on. Raises if a fact has none here."""
        kinds = self.inputs.keywords()
        for fact in (each.fact for each in Keyword.__subclasses__()):
            if facts.get(fact) and all(kind.fact != fact for kind in kinds.values()):
                raise ValueError(f"{fact} does not apply to the operation {self.name}")
        return [name for name, kind in kinds.items() if facts.get(kind.fact)]

    @cached_property
    def defaults(self) -> dict[str, str]:
        """Each argument that a call may leave out, and the one that it then equals."""
        kinds = self.inputs.declared().items()
        return {k: kind.default for k, kind in kinds if isinstance(kind, Array) and kind.default}

    @property
    def takes_kernel(self) -> bool:
        return AnyKernel() in self.inputs.declared().values()

    @property
    def is_random(self) -> bool:
        return Seed() in self.inputs.declared().values()
