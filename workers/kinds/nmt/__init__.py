"""Jobs that train neural translation models."""
