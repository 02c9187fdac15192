import numpy as np
import pytest

from gullible import Item
from gullible.detectors.scoring import InterruptedBatchError
from gullible.storage.runs import Checkpoints
from gullible.storage.store import Store
from gullible.studies.audit.journal import Journal


def test_answers_given_before_a_server_died_are_not_bought_again(tmp_path):
    items, saved = [Item(str(n), "t") for n in range(40)], Checkpoints(Store(tmp_path / "a"))

    def dying(batch):
        raise InterruptedBatchError("gone", dict.fromkeys(range(14), 0.25))

    with pytest.raises(InterruptedBatchError):
        Journal(dying, saved)(items)
    resumed = Journal(lambda batch: np.full(len(batch), 0.25), saved)
    assert resumed(items).tolist() == [0.25] * 40
    assert resumed.reused == 14 - 8  # the first eight are asked again, to know the model
