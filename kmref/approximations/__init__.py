"""Ways round the n × n matrix."""
