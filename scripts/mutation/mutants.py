"""List the mutants that mutmut's operators make.

mutmut's own runner leaves out properties, cached properties and module constants, where many
formulas stand. So only its operators are used.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import libcst as cst
import libcst.matchers as m
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

# A change of case tells no more than "string.wrap" does.
OPERATORS = [op for op in mutation_operators if op[1] not in ("string.lower", "string.upper")]
TRIVIAL = ("argument.removal", "argument.keyword", "assignment", "lambda", "string.wrap")
REPORTERS = m.Name("require_memory") | m.Name("progress") | m.Name("show") | m.Name("TypeVar")
ONLY_RAISES = m.IndentedBlock([m.SimpleStatementLine([m.Raise()])])
NO_VALUE = m.OneOf(
    m.Annotation(),
    m.Decorator(m.Call(m.Name("dataclass") | m.Name("record") | m.Attribute(m.Name("functools")))),
    m.Raise(),
    m.Assert(),
    m.FormattedString(),
    m.SimpleString(m.MatchIfTrue(lambda text: " " in text)),
    m.FunctionDef(m.Name(m.MatchRegex("__repr__|__str__|_repr_.*_"))),
    m.Call(m.Attribute(attr=m.Name("errstate"))),
    m.If(body=ONLY_RAISES, orelse=None),
    m.Call(REPORTERS | m.Attribute(m.Name("validation"))),
    m.Assign([m.AssignTarget(m.Name("__all__"))]),
    m.AnnAssign(annotation=m.Annotation(m.Name("TypeAlias"))),
)


@dataclass(frozen=True)
class Mutant:
    id: str  # survives edits elsewhere in the file
    path: str
    function: str  # the outermost one, or "" for a module constant
    kind: str
    span: tuple[int, int, int, int]  # first line and column, last line and column
    before: str
    after: str

    @property
    def is_trivial(self):
        """It drops an argument, garbles a name or puts None for a value, and usually crashes."""
        return self.kind in TRIVIAL

    def source(self):
        lines = Path(self.path).read_text().splitlines(keepends=True)
        top, left, bottom, right = self.span
        head, tail = lines[top - 1][:left], lines[bottom - 1][right:]
        after = self.after.replace("\n", "\n" + head) if self.kind == "match" else self.after
        return "".join([*lines[: top - 1], head, after, tail, *lines[bottom:]])


def sites(node, scope=(), in_function=False):
    """Each node that may be mutated, with the name of the outermost function around it."""
    if m.matches(node, NO_VALUE):
        return
    if isinstance(node, cst.FunctionDef | cst.ClassDef) and not in_function:
        scope, in_function = (*scope, node.name.value), isinstance(node, cst.FunctionDef)
    if in_function or not scope:
        yield node, ".".join(scope)
    for child in node.children:
        yield from sites(child, scope, in_function)


def mutants_of(path):
    wrapper = MetadataWrapper(cst.parse_module(path.read_text()))
    positions, code = wrapper.resolve(PositionProvider), wrapper.module.code_for_node
    seen = Counter()
    for node, function in sites(wrapper.module):
        for node_type, kind, operator in OPERATORS:
            for changed in operator(node) if isinstance(node, node_type) else ():
                start, end = positions[node].start, positions[node].end
                change = (function, *("".join(code(one).split()) for one in (node, changed)))
                seen[change] += 1
                digest = hashlib.sha1(repr((path.as_posix(), change, seen[change])).encode())
                span = (start.line, start.column, end.line, end.column)
                name = digest.hexdigest()[:10]
                yield Mutant(name, path.as_posix(), function, kind, span, code(node), code(changed))
