"""Tokens, sentences, the sentence encoder, n-grams and topics."""
