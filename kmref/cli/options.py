"""What the commands share: naming a subject, and running it where it can do no harm."""

import contextlib
import math
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kmref.checking.facts import FACTS, flag
from kmref.cli.printing import Printout, say

if TYPE_CHECKING:
    from kmref.cases.families import KernelChoice
    from kmref.cases.precision import Precision
    from kmref.laws import Operation

Command = TypeVar("Command", bound=Callable[..., object])

# Longer than a program gets, since a first call may compile for JAX, torch or Triton.
_FUNCTION_SECONDS = 60.0


class BadUsage(click.ClickException):
    """One line that names the cause, and exit code 2. It is never a verdict."""

    exit_code = 2

    def show(self, file: object = None) -> None:
        say(f"Error: {self.message}", err=True)


def _seconds(ctx: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not value > 0:
        raise click.BadParameter(f"it must be above 0, not {value}")
    return value


json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
timeout_option = click.option(
    "--timeout",
    type=float,
    callback=_seconds,
    metavar="SECONDS",
    help="How long one call may take, or inf.  [default: 60 for a function, 20 for a program]",
)


def fact_options(*names: str) -> Callable[[Command], Command]:
    """One option for each of these facts, or for every fact."""

    def adding(command: Command) -> Command:
        for name in reversed(names or FACTS):
            fact = FACTS[name]
            kind: dict[str, Any] = {"is_flag": True} if fact.kind is bool else {"type": fact.kind}
            option = click.option(
                flag(name), default=fact.default, multiple=fact.many, help=fact.meaning, **kind
            )
            command = option(command)
        return command

    return adding


def _importing(place: str) -> contextlib.AbstractContextManager[object]:
    """A user's own file is timed like a subject's, and what it prints stays out of stdout."""
    watch = click.get_current_context().obj
    return watch.importing(place) if watch and place else contextlib.redirect_stdout(sys.stderr)


def kernel_at(text: str) -> "KernelChoice":
    """What --kernel names."""
    from kmref.subjects.loading import kernel_place, load_kernel

    with _importing(kernel_place(text)):
        return load_kernel(text)


def operation_at(address: str) -> "Operation[Any]":
    """What --operation names."""
    from kmref.subjects.loading import load_operation

    with _importing(address.rpartition(":")[0]):
        return load_operation(address)


def code_files(program: Sequence[str] = ()) -> Iterator[str]:
    """What a user's code may be made of: words of its command, and loaded modules and libraries."""
    import psutil

    for word in program:
        yield from (word, shutil.which(word) or word, word.partition("=")[2])
    # `getattr` would wake lazy modules.
    spaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    yield from (file for space in spaces if isinstance(file := space.get("__file__"), str))
    yield from (each.path for each in getattr(psutil.Process(), "memory_maps", list)())


class TakesSubject(click.Command):
    """A command that judges an `address` or the `program` after `--`, and returns a Printout.

    For an address, the whole command runs in a worker, whose context has the Watch as its `obj`.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["kmref.words"] = [str(self.name), *args]
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["program"] = tuple(args[cut + 1 :])
        return rest

    def invoke(self, ctx: click.Context) -> Printout:
        in_worker = ctx.obj is not None
        here = in_worker or not ctx.params["address"]
        printout: Printout = super().invoke(ctx) if here else _from_worker(ctx)
        return printout if in_worker else printout.finish()


def _from_worker(ctx: click.Context) -> Printout:
    from kmref.subjects.supervisor import supervise

    timeout = ctx.params["timeout"] or _FUNCTION_SECONDS
    result = supervise("kmref.cli.worker", ctx.meta["kmref.words"], timeout)
    if "error" in result:
        raise BadUsage(result["error"])
    if isinstance(result["printout"], int):  # the subject raised KeyboardInterrupt
        ctx.exit(result["printout"])
    printout = Printout(*result["printout"])
    if result["breakdowns"] and printout.code != 1:
        raise BadUsage(f"the subject {result['breakdowns'][0].message}, on no case that was judged")
    if result["breakdowns"] and sys.stderr and sys.stderr.isatty():
        say("", err=True)  # past what is left of the progress bar
    if result["afterwards"]:
        say(f"After the check, the subject's process {result['afterwards']}.", err=True)
    return printout


@dataclass(frozen=True)
class Target:
    """A Python function by its address, or a program by its command line."""

    address: str | None
    program: tuple[str, ...]
    timeout: float | None = None

    def __post_init__(self) -> None:
        if bool(self.address) == bool(self.program):
            raise click.UsageError("name one subject: FILE.py:NAME, MODULE:NAME or -- PROGRAM")

    @property
    def name(self) -> str:
        return self.address.rpartition(":")[2] if self.address else shlex.join(self.program)

    @property
    def words(self) -> list[str]:
        return [self.address] if self.address else ["--", *self.program]

    @contextlib.contextmanager
    def opened(
        self, operation: "Operation[Any]", precision: "Precision"
    ) -> Iterator[Callable[..., Any]]:
        """The subject as a function."""
        if self.address:
            from kmref.subjects.loading import load_function

            watch = click.get_current_context().obj
            with watch.importing(self.address.rpartition(":")[0]):
                function = load_function(self.address)
            yield watch.watched(function)
            return
        from kmref.subjects.process import TIMEOUT, ChildProcess

        limit = sys.float_info.max if self.timeout == math.inf else self.timeout or TIMEOUT
        quiet = contextlib.redirect_stdout(sys.stderr)  # a user's own operation may print
        with quiet, ChildProcess(self.program, operation, precision, limit) as child:
            yield child
