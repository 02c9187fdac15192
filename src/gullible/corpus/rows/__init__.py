"""From cells to items: texts, comments, times and labels."""
