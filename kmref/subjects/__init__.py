"""Ways to reach an implementation: a function in a file, a child process or a known library."""
