"""The parts of `kmref.audit`."""
