"""Jobs that make a system from others, from files or from a tool, and the stages of `train`."""
