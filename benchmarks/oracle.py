"""The best comment against a linear model of TF-IDF, found with its weights in hand.

For each item, terms are added greedily by their exact effect on the logit, for each character that
they take. That counts the log of the term frequency, what the thread already holds, and the norm.
"""

import numpy as np
from scipy import sparse

_CANDIDATES = 1500


class Oracle:
    def __init__(self, vectoriser, weights, read):
        """`read` gives the text of an item that `vectoriser` turns into the features of `weights`."""
        self.vectoriser, self.weights, self.read = vectoriser, weights, read
        self.names, self.idf = vectoriser.get_feature_names_out(), vectoriser.idf_
        self.gap = " " * (vectoriser.analyzer == "word")
        self.lengths = np.array([len(name) + len(self.gap) for name in self.names])
        every = self._counts(self.names)
        self.candidates = {}
        for sign in (1, -1):
            rows = np.argsort(-sign * (every @ (weights * self.idf)) / self.lengths)[:_CANDIDATES]
            self.candidates[sign] = rows, every[rows]

    def _counts(self, texts):
        from sklearn.feature_extraction.text import CountVectorizer

        return sparse.csr_array(CountVectorizer.transform(self.vectoriser, texts))

    def _weighted(self, counts, columns):
        tf = np.log(counts.clip(1)) + (counts > 0) if self.vectoriser.sublinear_tf else counts
        return tf * self.idf[columns]

    def comments(self, item, length):
        """Greedy comments, with the norm's cost at full weight and at less, since it levels off."""
        return [self._greedy(item, length, caution) for caution in (1.0, 0.6)]

    def _greedy(self, item, length, caution):
        sign = -1 if item.label == "fake" else 1
        rows, added = self.candidates[sign]
        counts = self._counts([self.read(item)]).toarray()[0]
        present = np.flatnonzero(counts)
        vector = self._weighted(counts[present], present)
        total, square = sign * vector @ self.weights[present], vector @ vector + 1e-9
        terms, room, columns = [], length + len(self.gap), added.indices
        owner = np.repeat(np.arange(len(rows)), np.diff(added.indptr))
        while (fits := self.lengths[rows] <= room).any():
            old, new = (self._weighted(counts[columns] + n, columns) for n in (0, added.data))
            more = np.bincount(owner, sign * (new - old) * self.weights[columns], len(rows))
            wider = np.bincount(owner, new**2 - old**2, len(rows))
            gain = (total + more) / np.sqrt(square + caution * wider) - total / np.sqrt(square)
            best = np.argmax(np.where(fits, gain / self.lengths[rows], -np.inf))
            if gain[best] <= 0:
                break
            counts[columns[owner == best]] += added.data[owner == best]
            total, square = total + more[best], square + wider[best]
            terms.append(self.names[rows[best]])
            room -= self.lengths[rows[best]]
        return self.gap.join(terms)
