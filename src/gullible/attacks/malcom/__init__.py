"""MALCOM (Le, Wang and Lee 2020): a generator of comments, trained on the user's own corpus."""
