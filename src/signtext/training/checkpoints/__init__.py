"""What a run stores so that it can resume, and how it is recognised."""
