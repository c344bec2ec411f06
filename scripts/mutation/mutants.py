"""List the mutants that mutmut's operators make, and switch one on in a running process.

mutmut's own runner leaves out properties, cached properties and module constants, where many
formulas stand. So only its operators are used.
"""

import ast
import functools
import gc
import hashlib
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType

import libcst as cst
import libcst.matchers as m
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

# A change of case tells no more than "string.wrap" does.
OPERATORS = [op for op in mutation_operators if op[1] not in ("string.lower", "string.upper")]
REPORTERS = m.Name("require_memory") | m.Name("progress") | m.Name("show") | m.Name("TypeVar")
ONLY_RAISES = m.IndentedBlock([m.SimpleStatementLine([m.Raise()])])
CACHED = type(functools.cache(len))
NO_VALUE = m.OneOf(
    m.Annotation(),
    m.Decorator(),
    m.Raise(),
    m.Assert(),
    m.FormattedString(),
    m.SimpleString(m.MatchIfTrue(lambda text: " " in text)),
    m.FunctionDef(m.Name("__repr__") | m.Name("__str__")),
    m.Call(m.Attribute(attr=m.Name("errstate"))),
    m.If(body=ONLY_RAISES, orelse=None),
    m.Call(REPORTERS | m.Attribute(m.Name("validation"))),
    m.Assign([m.AssignTarget(m.Name("__all__"))]),
    m.AnnAssign(annotation=m.Annotation(m.Name("TypeAlias"))),
)


@dataclass(frozen=True)
class Mutant:
    id: str  # survives edits elsewhere in the file
    path: Path
    function: str  # the outermost one, or "" for a module constant
    kind: str
    span: tuple[int, int, int, int]  # first line and column, last line and column
    before: str
    after: str

    def source(self):
        lines = self.path.read_text().splitlines(keepends=True)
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


def compiled_functions(path):
    """The loops of a file and what they call. numba would ignore a change made in place."""
    tree = ast.parse(path.read_text())
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    found = [k for k, f in functions.items() if "compiled" in map(ast.unparse, f.decorator_list)]
    for name in found:
        called = {node.id for node in ast.walk(functions[name]) if isinstance(node, ast.Name)}
        found += called & functions.keys() - set(found)
    return found


def mutants_of(path):
    wrapper = MetadataWrapper(cst.parse_module(path.read_text()))
    positions, code = wrapper.resolve(PositionProvider), wrapper.module.code_for_node
    seen, compiled = Counter(), compiled_functions(path)
    for node, function in sites(wrapper.module):
        if function in compiled:
            continue
        for node_type, kind, operator in OPERATORS:
            for changed in operator(node) if isinstance(node, node_type) else ():
                start, end = positions[node].start, positions[node].end
                change = (function, *("".join(code(one).split()) for one in (node, changed)))
                seen[change] += 1
                digest = hashlib.sha1(repr((path.as_posix(), change, seen[change])).encode())
                span = (start.line, start.column, end.line, end.column)
                name = digest.hexdigest()[:10]
                yield Mutant(name, path, function, kind, span, code(node), code(changed))


def live_functions():
    """The function objects of this process, by file and qualified name."""
    found = defaultdict(list)
    for one in gc.get_objects():
        if type(one) is FunctionType:
            found[one.__code__.co_filename, one.__code__.co_qualname].append(one)
    return found


def code_objects(code):
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from code_objects(inner)


def switch_on(mutant, functions):
    """Change the live objects in place, so that every decorator and importer sees the change."""
    file, line = str(mutant.path.resolve()), mutant.span[0]
    module = sys.modules[".".join(mutant.path.with_suffix("").parts).removesuffix(".__init__")]
    tree = ast.parse(mutant.source())
    for cached in vars(module).values():
        if isinstance(cached, CACHED):
            cached.cache_clear()

    def around(nodes):
        return next(node for node in nodes if node.lineno <= line <= node.end_lineno)

    def value(node):
        return eval(compile(ast.Expression(node), file, "eval"), vars(module))

    if not mutant.function:
        old = dict(vars(module))
        exec(compile(ast.Module([around(tree.body)], []), file, "exec"), vars(module))
        holders = [vars(one) for name, one in sys.modules.items() if name.startswith("kmref")]
        for name in [name for name in old if old[name] is not vars(module)[name]]:
            for holder in holders:
                if name in holder and holder[name] is old[name]:
                    holder[name] = vars(module)[name]
        return
    node = around(one for one in ast.walk(tree) if isinstance(one, ast.FunctionDef))
    first = min(one.lineno for one in [node, *node.decorator_list])
    code = next(c for c in code_objects(compile(tree, file, "exec")) if c.co_firstlineno == first)
    (function,) = [
        one for one in functions[file, mutant.function] if one.__code__.co_firstlineno == first
    ]
    function.__code__ = code
    if line < node.body[0].lineno:
        function.__defaults__ = tuple(map(value, node.args.defaults))
        keywords = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        function.__kwdefaults__ = {key.arg: value(default) for key, default in keywords if default}
