"""The `kmref` command.

The modules import the mathematics only when they run, so that `--help` is quick.
"""

import traceback
from typing import Any

import click

from kmref.cli import audit, check, demo, laws, replay, vectors
from kmref.cli.options import BadUsage
from kmref.cli.printing import allow_any_encoding


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        allow_any_encoding()
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise BadUsage(error.format_message()) from None
        except (BrokenPipeError, BadUsage, click.exceptions.Exit):
            raise
        except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
            raise BadUsage(" ".join(str(error).split()) or type(error).__name__) from None
        except Exception:  # Python's own exit code would read as "wrong"
            raise BadUsage(f"kmref itself failed.\n{traceback.format_exc()}") from None
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(
    cls=_Commands,
    commands=[each.command for each in (audit, check, demo, laws, replay, vectors)],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="kmref")
def main() -> None:
    """Judge implementations of kernel methods against their true values.

    Exit codes: 0 right, 1 unstable or wrong, 2 wrong usage, 3 undecided.
    """
