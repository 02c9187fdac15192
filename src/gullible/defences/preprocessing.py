"""The certificate through a defence that drops or rewrites each comment by itself."""

from collections.abc import Callable, Sequence

import numpy as np

from gullible.corpus.item import Item
from gullible.detectors.protocol import Certifying, Detector


class KeepsCertificate:
    """k comments added or removed outside are at most k inside, and the others fare as before."""

    inner: Detector
    cleaned: Callable[..., list[Item]]

    def certified_k(self, items: Sequence[Item], threshold: float) -> np.ndarray:
        assert isinstance(self.inner, Certifying)
        return self.inner.certified_k(self.cleaned(items), threshold)
