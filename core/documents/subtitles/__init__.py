"""Subtitles. `srt` and `vtt` find a file's cues, and `cues` translates the sentences in them."""
