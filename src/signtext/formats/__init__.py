"""Files that other tools write: video, poses, tables, subtitles, ELAN."""
