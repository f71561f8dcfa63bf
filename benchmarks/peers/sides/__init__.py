"""What runs in the peers' own environments. Nothing here imports signtext.

Each module is run with the path of a JSON job, and prints its answers as lines of JSON.
"""
