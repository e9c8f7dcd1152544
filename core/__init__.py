"""The algorithms: files and arrays in, files and arrays out. Internal."""
