"""Building a defence, and measuring on validation items what it costs."""
