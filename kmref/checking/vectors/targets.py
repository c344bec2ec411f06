"""The fault that each regime is there to find, for those that are not a kind of point set."""

from kmref.cases.geometries import GEOMETRIES

_GEOMETRIES_OF_FAULT = {
    "an axis of length 1 that is squeezed or broadcast": (
        "one_row one_column one_entry one_test_point"
    ),
    "a transposed matrix, or a square one taken to be symmetric": "square",
    "a slip in the last partial tile": "ragged_tiles many_tiles many_blocks",
    "two sets taken for one because they are close": "nearly_equal_sets",
    "a clamp that sets in before the format overflows": "near_overflow",
    "tiles skipped or reordered by where their points lie": "series",
    "a slip where the tiles fit exactly": "whole_tiles",
    "a change of algorithm at some size": (
        "past_25_rows some_dozens tall long large large_with_many_columns large_and_offset"
        " many_test_points thousands_of_test_points past_1000_rows past_1000_rows_ill_conditioned"
    ),
    "noise or a ridge added where the test points are the training points": "training_points",
    "a ridge that is scaled or capped": "heavy_ridge",
    "targets that are centred or rescaled unasked": "class_labels offset_targets",
    "an absolute tolerance or clamp on the targets": "tiny_targets huge_targets",
    "a solver that needs distinct eigenvalues": "repeated_eigenvalues",
    "a hidden jitter or floor": "interpolation one_row_interpolation origin close_pair",
    "an explicit inverse, or a solver that stops early": "ill_conditioned very_ill_conditioned",
    "a cut-off on small eigenvalues": "conflicting_duplicates singular",
}
_TARGETS = {name: fault for fault, names in _GEOMETRIES_OF_FAULT.items() for name in names.split()}


def targets(regime: str) -> str:
    if regime in GEOMETRIES:
        return GEOMETRIES[regime].targets
    return _TARGETS.get(regime, f"a fault that shows only with {regime.replace('_', ' ')}")
