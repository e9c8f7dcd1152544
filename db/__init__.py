"""Tables, job state and the artifact store. Internal."""
