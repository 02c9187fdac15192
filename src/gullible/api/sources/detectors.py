"""From what `detector=` names to something that can be trained."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gullible.api.sources.models import ModelSource, load
from gullible.corpus.item import Item, Kind
from gullible.detectors import is_ours, pretrained_of
from gullible.detectors.fine_tuned.settings import FineTuning
from gullible.detectors.fitting import fit_detector, fit_model, pretrained_fingerprint, require_kind
from gullible.detectors.model import Model
from gullible.detectors.protocol import Detector, Training
from gullible.errors import GullibleError

# Takes labelled items and a seed, and gives anything that `audit` takes as a model.
TrainingFunction = Callable[[list[Item], int], ModelSource]
DetectorSource = str | TrainingFunction
Detectors = DetectorSource | Sequence[DetectorSource] | Mapping[str, DetectorSource]


@dataclass(frozen=True)
class Trainable:
    name: str
    source: DetectorSource
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def terms(self) -> list[Any] | None:
        """All that its training depends on, beside the data. None if only its behaviour can say."""
        if isinstance(self.source, str) and is_ours(self.source):
            return [self.source, self.settings, pretrained_fingerprint(self.source)]
        return None

    @property
    def fine_tuning_terms(self) -> list[Any]:
        """What a run's key needs beside the name: nothing, but for a transformer to fine-tune."""
        return [self.terms] if pretrained_of(self.source) else []

    def model(self, training: Training, keep: bool = True) -> Model:
        if isinstance(self.source, str):
            return fit_model(self.source, replace(training, settings=self.settings), keep)
        return load(self.source(list(training.items), training.seed))

    def detector(self, training: Training) -> Detector:
        """Trained afresh, and stored nowhere."""
        if isinstance(self.source, str):
            return fit_detector(self.source, replace(training, settings=self.settings))
        return self.model(training).detector


def _named(given: Detectors) -> list[tuple[str, DetectorSource]]:
    if isinstance(given, Mapping):
        return [(str(name), source) for name, source in given.items()]
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",")]
    return [
        (own if isinstance(own, str) else getattr(own, "__name__", type(own).__name__), own)
        for own in ([given] if callable(given) else given)
    ]


def choose_detectors(
    given: Detectors, kind: Kind, fine_tune: Mapping[str, Any] | None
) -> list[Trainable]:
    """Every one is checked before any is trained, so that a slip in the last costs no work."""
    named, tuning = _named(given), FineTuning.of(fine_tune or {})
    if len(dict(named)) < max(1, len(named)):
        raise GullibleError(
            "Give each detector once. From Python, a dict gives functions names of their own."
        )
    if fine_tune and not any(pretrained_of(source) for _, source in named):
        raise GullibleError("--fine-tune is for a detector given as hf:NAME or hf-post:NAME.")
    for _, source in named:
        if not callable(source):
            require_kind(str(source), kind)
            pretrained_fingerprint(source)
    settings = {name: getattr(tuning, name) for name in fine_tune or ()}
    return [Trainable(name, own, settings if pretrained_of(own) else {}) for name, own in named]


def choose_detector(
    given: DetectorSource, kind: Kind, fine_tune: Mapping[str, Any] | None
) -> Trainable:
    return choose_detectors([given], kind, fine_tune)[0]


def pretrained_folders(given: Detectors | None) -> list[str]:
    """For `inputs`: a transformer to fine-tune may be a folder, which is never written to."""
    return [name for _, source in _named(given or ()) if (name := pretrained_of(source))]
