"""Time and memory. Use a quiet Linux machine."""
