"""Reading users' text, and the pipeline that wraps every engine."""
