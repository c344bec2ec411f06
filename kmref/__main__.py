from kmref.cli import main

main(prog_name="kmref")
