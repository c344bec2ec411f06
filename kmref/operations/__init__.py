"""One home for each thing that can be checked: its inputs, cases, laws and suspects."""
