"""What every layer needs and no formula should show: validation, memory, threads and progress."""
