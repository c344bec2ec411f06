"""A kind of function that can be checked, with all that the checker knows of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Generic, Self

from kmref.cases.case import C, Case, require_record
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
    """How hard a case is, which decides what an exception or a NaN on it means.

    A refusal is counted in the report, and is no fault.

    Attributes:
        ORDINARY: Either is wrong.
        DELICATE: Either is unstable: a sound algorithm copes, but one that cancels need not.
        SINGULAR: Either is a refusal, since rounding leaves no digit.
        REFUSABLE: An exception is a refusal, but NaN is wrong, as for a ridge of 0.
        NEARLY_SINGULAR: An exception is a refusal, but NaN is unstable.

    Example:
        >>> [each.name for each in kmref.laws.Difficulty if not each.may_be_refused]
        ['ORDINARY', 'DELICATE']
    """

    ORDINARY = auto()
    DELICATE = auto()
    SINGULAR = auto()
    REFUSABLE = auto()
    NEARLY_SINGULAR = auto()

    @property
    def may_be_refused(self) -> bool:
        """Whether an exception on such a case is no fault."""
        return self not in (Difficulty.ORDINARY, Difficulty.DELICATE)


def _no_suspects(evidence: Evidence[C]) -> Iterable[str]:
    """By default, no cause is named but those that any operation can have."""
    return ()


def _always_valid(case: Case) -> bool:
    """By default, every case is valid."""
    return True


def _ordinary(subject: Subject, case: Case) -> Difficulty:
    """By default, every case is ordinary."""
    return Difficulty.ORDINARY


def _as_it_is(scope: Scope, case: C) -> C:
    """By default, no input depends on another."""
    return case


def _unknown_work(n: int, m: int, d: int) -> float:
    """By default, enough for a truth that factors a matrix of all the rows several times."""
    return 200_000 + (n + m) ** 2 * (20 + d + (n + m) / 50)


@dataclass(frozen=True, eq=False, repr=False)
class Operation(Generic[C]):
    """A kind of function that can be checked, with all that the checker knows of it.

    `kmref.define_operation` makes one from a formula. Fill one in yourself for an iteration or a
    random method. Axes are given as names, such as "n m".

    Attributes:
        name: What reports and saved cases call it.
        inputs: A frozen dataclass of `Case`, whose fields are the arguments in order.
        outputs: The axes of each output, with "" for a number and "*" for any shape. An axis that
            no input has may be of any length. One output comes back bare, and several in a dict.
        own: kmref's own function of this signature.
        truth: The law that calls the subject once and judges every output. Suspects, the laws
            between calls and the reported sensitivity rest on it. None if there is no reference.
        exact: As `own`, but correctly rounded, if the outputs are unique. Test vectors need it.
        further: The other laws.
        suspects: Yields the causes that fit the evidence of a failure, the likeliest first.
        valid: Rules out cases that shrinking must not make, nor a file hold. The first line of its
            docstring says which.
        difficulty: Gives the `Difficulty` of a case on which the subject gave no answer.
        trend_degree: The largest `Kernel.trend_degree` that it takes: −1 for definite kernels only.
        facts: The facts that only some operations heed, and this one does, such as "jitter".
        scales: For an output, its scale on a case, if that may be more than its largest true
            entry. A declared accuracy is a share of it.
        rowwise: Axes, as of test points, along which a row's outputs depend on no other row.
        unordered: Axes, as of training points, whose order changes only that of the outputs.
        linear: For an array such as y, the outputs that are linear in it. With a truth, each of
            these last three gives a law between calls.
        settled: Takes a case that the search has edited, and puts right the inputs that depend on
            the others. It returns None if the case is no fair question in that scope.
        work: What a case with n and m rows of d columns costs to answer and to judge, in kernel
            values. It limits the sizes that the search tries.

    Raises:
        TypeError: If `inputs`, `outputs` or a law is not of the kind above.
        ValueError: If there is no law, two share an id, or an axis, input or output is unknown.

    Example:
        >>> diag = kmref.laws.operation_named("diag")
        >>> diag.call_text("fn"), diag.outputs
        ('fn(kernel, X)', {'diagonal': 'n'})
        >>> [law.id for law in diag.laws]
        ['diag.value', 'diag.batch', 'diag.sequence']
    """

    name: str
    inputs: type[C]
    outputs: Mapping[str, str]
    _: KW_ONLY
    own: Callable[..., object]
    truth: Law[C] | None
    exact: Callable[..., object] | None = None
    further: Sequence[Law[C]] = ()
    suspects: Callable[[Evidence[C]], Iterable[str]] = _no_suspects
    valid: Callable[[C], bool] = _always_valid
    difficulty: Callable[[Subject, C], Difficulty] = _ordinary
    trend_degree: float = float("inf")
    facts: Sequence[str] = ()
    scales: Mapping[str, Callable[[C], float]] = field(default_factory=dict)
    rowwise: str = ""
    unordered: str = ""
    linear: Mapping[str, Sequence[str]] = field(default_factory=dict)
    settled: Callable[[Scope, C], C | None] = _as_it_is
    work: Callable[[int, int, int], float] = _unknown_work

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
        """The law that a call does not depend on earlier ones. It needs a truth to compare with."""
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
        """Every law, in the order in which a report lists them."""
        usual = self.truth.regimes if self.truth else ()
        further = (law if law.regimes else replace(law, regimes=usual) for law in self.further)
        return tuple(filter(None, (self.truth, *further, *self.relations, self.sequence)))

    def requires(self, law: Law[C]) -> bool:
        """Whether a pass means nothing unless this law judged the outputs."""
        return self.truth is None or law is self.truth

    def require_valid(self, case: C) -> None:
        """Raise ValueError unless the case is `valid`, as one from an edited file may not be."""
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

    @property
    def row_axes(self) -> list[str]:
        """The axes that count rows, in the order of the arguments."""
        return list(dict.fromkeys(a for name in self.arguments for a in self.inputs.axes(name)[:1]))

    def call_text(self, name: str, keywords: Iterable[str] = ()) -> str:
        """How a function of this `name` is called, such as "fn(kernel, X, y, weights=weights)"."""
        return f"{name}({', '.join([*self.arguments, *(f'{k}={k}' for k in keywords)])})"

    def keywords_for(self, facts: Mapping[str, object]) -> list[str]:
        """The keyword inputs that these facts switch on. A fact that has none is a ValueError."""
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
        """Whether some argument is a kernel."""
        return AnyKernel() in self.inputs.declared().values()

    @property
    def is_random(self) -> bool:
        """Whether some argument is a seed."""
        return Seed() in self.inputs.declared().values()
