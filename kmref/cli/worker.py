"""The process in which a command on a Python subject runs. See `kmref.subjects.supervisor`."""

import json
import sys

import click

from kmref.cli import main
from kmref.subjects.watch import Breakdown, Watch

if __name__ == "__main__":
    watch = Watch([Breakdown(*each) for each in json.loads(sys.argv.pop(1))])
    sys.argv[0] = "kmref"
    try:
        printout = main(prog_name="kmref", standalone_mode=False, obj=watch)
        watch.tell("done", printout=printout)
    except click.ClickException as error:
        watch.tell("done", error=error.format_message())
