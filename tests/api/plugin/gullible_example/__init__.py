"""One plug-in of each kind."""

import numpy as np

from gullible.attacks.plans import Writer
from gullible.corpus.fields import Record
from gullible.storage.folders import State


class Echo(Writer):
    """Repeat the post as a comment."""

    def __init__(self, context):
        pass

    def write(self, items, targets, count):
        return [[item.headline] * count for item in items]


class _Fixed:
    @classmethod
    def fit(cls, learnt_from):
        return cls()

    from_state = fit


class Openers(_Fixed):
    kinds = ("thread",)

    def __call__(self, items):
        return np.array([float(item.text.startswith(("Shocking", "Insiders"))) for item in items])

    def state(self):
        return State("openers")


class Short(_Fixed):
    def keeps(self, articles, comments):
        return np.array([len(comment) < 500 for comment in comments])

    def state(self):
        return State("short")


class Claims:
    @staticmethod
    def recognises(files):
        return all(file.name.suffix == ".claims" for file in files)

    @staticmethod
    def read(files, options, notes):
        for file in files:
            for line in file.lines(options.encoding):
                label, _, text = line.partition(": ")
                yield Record(file.where, {"label": label, "text": text})
