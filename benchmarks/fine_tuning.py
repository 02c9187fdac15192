"""Fine-tuning roberta-base on PHEME's posts, and its cost beside transformers' `Trainer`."""

import tempfile
import time

import numpy as np
from common import PHEME, corpus, show

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.folds import sample
from gullible.corpus.item import is_fake
from gullible.corpus.splits import split_corpus
from gullible.detectors.fitting import fit_detector, fit_model
from gullible.detectors.protocol import Training
from gullible.studies.evaluate import measure

ROBERTA = "FacebookAI/roberta-base"


def accuracy():
    """The whole run, with the default settings. The time counts loading and validation."""
    split, rows = split_corpus(corpus(PHEME), 0), []
    clusters = duplicate_clusters(split.test)
    for name in ("tfidf", f"hf-post:{ROBERTA}"):
        start = time.process_time()
        model = fit_model(name, Training(split.train), keep=False)
        seconds, scores = time.process_time() - start, model(split.test)
        found = measure(split.test, scores, model.rule.verdicts(scores, split.test), clusters, 0)
        rows.append([f"`{name}`", found.accuracy, found.macro_f1, found.auc, round(seconds)])
    show("Fine-tuning on PHEME", ["Detector", "Accuracy", "Macro-F1", "AUC", "CPU-seconds"], rows)


def _trainer_epoch(items):
    """Its defaults, with dynamic padding. It needs accelerate."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(ROBERTA)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(ROBERTA)
    rows = [
        {**tokenizer(item.content, truncation=True), "label": int(label)}
        for item, label in zip(items, is_fake(items), strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(folder, num_train_epochs=1, save_strategy="no")
        transformers.Trainer(
            model, arguments, train_dataset=rows, processing_class=tokenizer
        ).train()


def beside_trainer(size=300):
    """One epoch each on the same posts, in one process. Ours also scores its validation items."""
    from transformers import RobertaModel, Trainer  # noqa: F401 (so that neither pays for imports)

    items = sample(split_corpus(corpus(PHEME), 0).train, size, 0)
    training = Training(items, settings={"epochs": 1})
    posts, seconds = training.parts.train, {}
    for name, work in {
        "`Trainer`": lambda: _trainer_epoch(posts),
        "`hf-post:`": lambda: fit_detector(f"hf-post:{ROBERTA}", training),
    }.items():
        start = time.process_time()
        work()
        seconds[name] = time.process_time() - start
    rows = [
        [name, len(posts), round(own), f"{np.max([*seconds.values()]) / own:.1f}"]
        for name, own in seconds.items()
    ]
    show("One epoch beside Trainer", ["Loop", "Posts", "CPU-seconds", "Relative speed"], rows)
