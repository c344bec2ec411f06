"""Cases: the inputs of one call, how they are drawn, and how they are stored."""
