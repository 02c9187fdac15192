"""Writing a corpus, a corrected copy of one, or verdicts on one."""
