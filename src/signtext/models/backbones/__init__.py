"""Networks that turn pictures into rows: a CNN a frame, or I3D or Video Swin a window."""
