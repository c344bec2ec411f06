"""The checker: run laws on a subject, shrink what fails, name a suspect, and report."""
