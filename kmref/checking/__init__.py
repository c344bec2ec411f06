"""The checker: it runs an operation's laws on a function, and explains what fails.

It knows no operation by name. A check passes through these modules in order:

    plan        validates the arguments, and runs each kernel in turn
    runner      draws the cases of each law, and counts the outcomes
    judging     gives the verdict of one law on one case
    ledger      sorts the failures into distinct findings, by experiments (`trials`, `conditions`)
    explaining  gives each finding a smallest case (`shrinking`), `boundaries` and `suspects`
    report      puts all that in words and in JSON

The subject is the function under test. The truth is the law that compares it with true values.
"""
