"""The parts of `tune_gp`: the likelihood as a landscape, where to start in it, and the climb."""
