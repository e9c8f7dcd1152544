"""Job kinds, and the processes that run them. Internal."""
