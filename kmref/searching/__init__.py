"""The search for faults that no regime lists: composed cases, and a look inside the subject."""
