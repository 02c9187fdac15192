"""Options: declared once, checked on each call, and written back as command lines."""
