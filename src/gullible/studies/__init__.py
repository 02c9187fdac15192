"""Studies compute results. They neither render nor print them."""
