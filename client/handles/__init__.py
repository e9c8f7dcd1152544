"""What calls return: a handle for each kind of result."""
