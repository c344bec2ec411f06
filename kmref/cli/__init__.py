"""The `kmref` command. Each module of this package with a `command` adds one.

The modules import the mathematics only when they run, so that `--help` is quick.
"""

import importlib
import pkgutil
from typing import Any

import click


class BadUsage(click.ClickException):
    """One line that names the cause, and exit code 2. It is never a verdict."""

    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise BadUsage(error.format_message()) from None
        except BrokenPipeError:
            raise
        except (ValueError, TypeError, OSError, ImportError) as error:
            raise BadUsage(" ".join(str(error).split())) from None
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kmref")
def main() -> None:
    """Judge implementations of kernel methods against their true values.

    Exit codes: 0 right, 1 unstable or wrong, 2 wrong usage, 3 undecided.
    """


for _found in pkgutil.iter_modules(__path__, f"{__name__}."):
    if _command := getattr(importlib.import_module(_found.name), "command", None):
        main.add_command(_command)
