"""From what a user names, such as a folder, a URL or a function, to a model or a detector."""
