"""What a client tells people: progress, status, notices, `doctor` and the HTML report."""
