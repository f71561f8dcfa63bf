"""Devices, atomic writes, progress and downloads."""
