"""Every law holds for the implementation that `--subject` names. No other run collects this."""


def test_subject(check):
    check()
