"""Every parameter, declared once: the command line's help and the functions' docstrings come from here."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from gullible.attacks import ATTACKS, ON_REQUEST
from gullible.defences import DEFENCES
from gullible.detectors import DETECTORS
from gullible.papers import PAPERS


class Parameter(NamedTuple):
    type: Any  # as the command line takes it
    help: str
    metavar: str | None = None
    flag: str | None = None  # where it is not the keyword with hyphens
    keyword: str | None = None  # where it is not the name: one command words it in its own way
    positional: bool = False
    parts: Any = None  # for a list joined by commas, the type of each part
    is_pairs: bool = False  # repeated as NAME=VALUE; Python takes a dict
    minimum: int | None = None


def _argument(text: str, metavar: str, kind: Any = str) -> Parameter:
    return Parameter(kind, text, metavar, positional=True)


def _pairs(text: str, metavar: str = "NAME=VALUE") -> Parameter:
    return Parameter(list[str], f"{text} Repeatable.", metavar, is_pairs=True)


_OWN = {
    "data": _argument(
        "A file, a folder, an archive, or the name pheme; from Python, also a table or a list.",
        "DATA",
    ),
    "paper": _argument(f"One of {', '.join(PAPERS)}.", "PAPER"),
    "before": _argument("The first audit's folder.", "BEFORE"),
    "after": _argument("The second audit's folder.", "AFTER"),
    "run": _argument("The folder that `reproduce malcom` wrote.", "RUN"),
    "answers": _argument("Returned copies of its review-sheet.csv.", "SHEET", list[str]),
    "out": Parameter(str, "The folder to write.", "DIR"),
    "out_demo": Parameter(
        str, "The folder to write. Default: gullible-demo.", "DIR", keyword="out"
    ),
    "out_file": Parameter(
        str,
        "The file to write: .csv, .tsv, .xlsx, .jsonl, .json or .parquet.",
        "FILE",
        keyword="out",
    ),
    "export": Parameter(
        str, "Write the items in Gullible's own format: .jsonl, .json or .parquet.", "FILE"
    ),
    "model": Parameter(
        str,
        "A model folder, file.py:function, file.py:pipeline, hf:NAME_OR_FOLDER, chat:URL, or the URL of your scoring service.",
        "M",
    ),
    "model_hdsf": Parameter(str, "A folder from `train --detector hdsf`.", "DIR", keyword="model"),
    "defence": Parameter(str, "A folder that `harden` built around your own model.", "DIR"),
    "detector": Parameter(
        str,
        f"One of {', '.join(DETECTORS)}; or hf:NAME, to fine-tune that transformer. Default: the best for the kind of data.",
        "NAME",
    ),
    "detector_instead": Parameter(
        str,
        f"In place of --model, train and compare some of {', '.join(DETECTORS)}, hf:NAME and hf-post:NAME.",
        "A,B",
        keyword="detector",
    ),
    "fine_tune": _pairs(
        "A setting of an hf: detector: epochs, rate, batch, max_tokens or frozen, as epochs=5."
    ),
    "word_vectors": Parameter(str, "A word2vec or GloVe file to start hdsf from.", "FILE"),
    "under_attack": Parameter(
        int,
        "Also audit each detector, and give its accuracy with K comments planted, or K words of an article edited.",
        "K",
    ),
    "slice_by": Parameter(
        str, "Give the flip rate for each value of this column. Default: the event.", "COLUMN"
    ),
    "redact": Parameter(bool, "Write none of the data's text to the run folder."),
    "defences": Parameter(
        str, f"Some of {', '.join(DEFENCES)}. Default: stack,normalise.", "A,B", "--with", parts=str
    ),
    "k_planned": Parameter(
        int,
        "How many planted comments to plan for. Default: 1; for accounts, 5% of a timeline.",
        "N",
        "-k",
        keyword="k",
    ),
    "detector_stacked": Parameter(
        str,
        "The stack's own comment-free detector: ngrams, the default, or post, which needs the neural extra.",
        "NAME",
        keyword="detector",
    ),
    "export_attacks": Parameter(
        str,
        "Also write attacked train items with their true labels, to retrain a model on.",
        "FILE",
        keyword="export",
    ),
    "bound": Parameter(
        float,
        "For certify: the most that a bucket of comments moves the logit. Default: chosen on validation items.",
        "C",
    ),
    "buckets": Parameter(int, "For certify: how many buckets. Default: 16; for accounts, 64.", "N"),
    "host": Parameter(
        str,
        "The address to listen on. Default: 127.0.0.1. Any other needs GULLIBLE_SERVE_TOKEN.",
        "HOST",
    ),
    "port": Parameter(int, "The port to listen on; 0 takes a free one. Default: 8000.", "N"),
    "explain": Parameter(bool, "Add the words, comments or posts that weighed most."),
    "format": Parameter(str, "pan: write PAN 2020's XML files, with a folder as --out.", "NAME"),
    "kinds": Parameter(str, "Some of random, one-sided, hardest. Default: all.", "A,B", parts=str),
    "levels": Parameter(
        str, "Shares of the labels to flip. Default: 0,0.1,0.25,0.4,0.5,1.", "0,0.25", parts=float
    ),
    "seeds": Parameter(
        int,
        "How many seeds to repeat with. Default: 3 for noise and trees, otherwise 1.",
        "N",
        minimum=1,
    ),
    "apply": Parameter(
        str, "A returned sheet. --out is then a corrected copy of the data.", "SHEET"
    ),
    "quick": Parameter(bool, "A short run that shows the protocol; its figures are not results."),
    "ids": Parameter(str, "The articles to draw. Default: one of each class.", "A,B", parts=str),
}
_ADVERSARY = {
    "threat": Parameter(
        str,
        "What the adversary controls: comments or post. Default: comments; for articles, post.",
        "WHAT",
    ),
    "attacks": Parameter(
        str,
        f"Some of {', '.join(ATTACKS)}; or all. Default: all but {', '.join(ON_REQUEST)}.",
        "A,B",
        parts=str,
    ),
    "k": Parameter(
        str,
        "How many comments may be added, or words edited. Default: 1,3; for accounts, 5% to 50% of a timeline.",
        "1,3",
        "-k",
        parts=int,
    ),
    "max_length": Parameter(int, "The most characters in an added comment. Default: 2,000.", "N"),
    "position": Parameter(
        str, "Where an added comment may stand: any, first or last. Default: any.", "WHERE"
    ),
    "comment_field": _pairs(
        "Fix a planted comment's metadata, as likes=0. Default: a real comment's."
    ),
    "comments": Parameter(
        str, "Your own test comments to replay: a table with `comment` and `group`.", "FILE"
    ),
    "start": Parameter(
        str,
        "What hotflip, unitrigger and textbugger edit: copycat, title or comment. Default: copycat.",
        "TEXT",
    ),
}
_COST = {
    "budget": Parameter(int, "Model calls for each item, attack and k. Default: 32.", "N"),
    "max_calls": Parameter(
        int,
        "A hard cap on all calls of the model. A call scores one item. Default: none; for chat:, 2,000.",
        "N",
    ),
    "dry_run": Parameter(bool, "Print the most calls that the run can cost, and stop."),
    "limit": Parameter(int, "Attack only this many test items.", "N"),
}
_GATE = {
    "max_flip_rate": Parameter(
        float,
        "Exit 1 if the flip rate's upper end is above this, in either direction at any k.",
        "R",
    ),
    "min_accuracy": Parameter(float, "Exit 1 if clean accuracy's lower end is below this.", "A"),
    "min_certified_accuracy": Parameter(
        float, "Exit 1 if certified accuracy's lower end is below this, at any k.", "A"
    ),
    "baseline": Parameter(
        str,
        "An earlier audit's folder. Replay its flips, and exit 1 if this model is measurably worse.",
        "RUN",
    ),
    "allow_ignores_comments": Parameter(bool, "Let a model that ignores comments pass the gate."),
}
_MODEL = {
    "threshold": Parameter(
        float,
        "Call an item fake at this P(fake) or above. Default: 0.5, or the model's or the defence's own.",
        "P",
    ),
    "unsure_margin": Parameter(
        float, "Call an item unsure within this distance of the threshold. Default: 0.", "P"
    ),
    "trained_on": Parameter(
        str, "What your model was trained on; those items are left out of every metric.", "DATA"
    ),
    "model_fake_label": Parameter(
        str,
        "The model's fake classes or labels, if their names do not say; join several with commas. For chat:, FAKE/REAL names both answers.",
        "NAME",
    ),
    "layout": Parameter(
        str,
        "The template of the text that an hf: or scikit-learn model was trained on.",
        "TEMPLATE",
    ),
}
_ENDPOINT = {
    "model_name": Parameter(str, "The model that a chat: endpoint is to run.", "NAME"),
    "prompt": Parameter(str, "Your own prompt template, for a chat: model.", "FILE"),
    "send_extra": Parameter(
        str,
        "The extra fields that a service or a prompt receives. Default: none.",
        "A,B",
        parts=str,
    ),
    "max_rate": Parameter(
        float, "The most requests a second. Default: 10 to a scoring service, 100 to chat:.", "N"
    ),
    "concurrency": Parameter(
        int,
        "The most requests in flight at once. Default: 4 to a scoring service, 32 to chat:.",
        "N",
    ),
    "timeout": Parameter(
        float, "Seconds for one whole request, to a service or chat:. Default: 30.", "S"
    ),
}
_SPLIT = {
    "test": Parameter(str, "Test on this data, and take all of DATA as the train part.", "DATA"),
    "split_by": Parameter(
        str, "duplicates, event or time. Default: the split column, or else duplicates.", "HOW"
    ),
    "all": Parameter(bool, "Fit on every item, and hold none out."),
    "folds": Parameter(int, "Cross-validate the detector on this many folds.", "N"),
}
_READING = {
    "column": _pairs(
        "Map a field to a column, as text=Body or label=Verdict; text=3 with no header; time= for none; thread, parent and comment for replies in rows.",
        "FIELD=NAME",
    ),
    "fake_label": Parameter(str, "The label that means fake; join several with commas.", "VALUE"),
    "real_label": Parameter(
        str, "The label that means real. Other labels are counted and left out.", "VALUE"
    ),
    "comments_table": Parameter(str, "A second table, with a row for each comment.", "FILE"),
    "lang": Parameter(str, "Read only this language of the data, such as en.", "CODE"),
    "dates": Parameter(str, "day-first or month-first, for dates such as 01/02/2024.", "ORDER"),
    "encoding": Parameter(str, "The text encoding. Default: detected.", "NAME"),
}
_RUNNING = {
    "encoder": Parameter(
        str,
        "The sentence encoder's name or folder. Default: MiniLM, multilingual unless the text is English.",
        "NAME",
    ),
    "jobs": Parameter(int, "Worker processes on this machine. Default: 1.", "N"),
    "scheduler": Parameter(str, "The address of a Dask scheduler to run on.", "ADDRESS"),
    "device": Parameter(str, "cpu, cuda, cuda:N or mps. Default: a GPU if there is one.", "NAME"),
    "force": Parameter(bool, "Replace a different result that is already there."),
    "seed": Parameter(int, "The seed of everything random. Default: 0.", "N"),
    "json": Parameter(bool, "Print the result as JSON."),
}
# As `--help` heads them.
SECTIONS = {
    "Options": _OWN,
    "The adversary": _ADVERSARY,
    "Cost": _COST,
    "The gate": _GATE,
    "The model": _MODEL,
    "A chat: model or a scoring service": _ENDPOINT,
    "The split": _SPLIT,
    "Reading the data": _READING,
    "Running": _RUNNING,
}
PARAMETERS = {name: own for section in SECTIONS.values() for name, own in section.items()}


class Group(NamedTuple):
    """Options that Python takes as the fields of one object."""

    class_name: str
    fields: dict[str, str]  # by option


def _group(class_name: str, options: Iterable[str], **renamed: str) -> Group:
    return Group(class_name, {name: renamed.get(name, name) for name in options})


# By the keyword that takes the object.
GROUPS = {
    "read": _group("ReadOptions", _READING, column="columns"),
    "model_options": _group(
        "ModelOptions",
        ["model_fake_label", "layout", *_ENDPOINT],
        model_fake_label="fake_label",
        model_name="name",
    ),
    "workers": _group("Workers", ["jobs", "scheduler"]),
}


def keyword_of(name: str) -> str:
    return PARAMETERS[name].keyword or name


def flag_of(name: str) -> str:
    return PARAMETERS[name].flag or f"--{keyword_of(name).replace('_', '-')}"
