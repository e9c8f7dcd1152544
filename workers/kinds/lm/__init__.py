"""Jobs that train and use language models."""
