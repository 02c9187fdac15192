"""The results table: detectors trained with several seeds, measured, and tested against the best."""
