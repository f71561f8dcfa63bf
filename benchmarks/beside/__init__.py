"""The parts of peers.py: signtext and its peers, timed on the same cores and the same work."""
