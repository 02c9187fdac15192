"""Patterns for letters, links and unspaced scripts, shared by the tokeniser and the duplicate check."""

import regex

# Scripts written without spaces, in which each character is taken as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_PUNCTUATION = r"\u3000-\u303f\uff01-\uff0f\uff1a-\uff20"
LETTER = rf"[\w--[{UNSPACED}]]"  # of a script with spaces; compile it with `regex.V1`
# In those scripts no space follows a link, so it ends where they begin.
LINKS = regex.compile(rf"https?://[^\s{UNSPACED}{UNSPACED_PUNCTUATION}]+", regex.IGNORECASE)
