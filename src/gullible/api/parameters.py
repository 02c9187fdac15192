"""Every parameter, declared once: the command line's help and the functions' docstrings come from here."""

from typing import Any, NamedTuple

from gullible.attacks import ATTACKS, ON_REQUEST
from gullible.defences import DEFENCES
from gullible.detectors import DETECTORS
from gullible.papers import PAPERS


class Parameter(NamedTuple):
    type: Any  # as the command line takes it
    help: str
    metavar: str | None = None
    flag: str | None = None  # where it is not the name with hyphens
    positional: bool = False


def _flag(text: str, name: str) -> Parameter:
    return Parameter(bool, text, None, name)


def _argument(text: str, metavar: str, kind: Any = str) -> Parameter:
    return Parameter(kind, text, metavar, positional=True)


PARAMETERS = {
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
    "out_demo": Parameter(str, "The folder to write. Default: gullible-demo.", "DIR", "--out"),
    "out_file": Parameter(
        str, "The file to write: .csv, .tsv, .xlsx, .jsonl, .json or .parquet.", "FILE", "--out"
    ),
    "export": Parameter(
        str, "Write the items in Gullible's own format: .jsonl, .json or .parquet.", "FILE"
    ),
    "force": _flag("Replace a different result that is already there.", "--force"),
    "json": _flag("Print the result as JSON.", "--json"),
    "seed": Parameter(int, "The seed of everything random. Default: 0.", "N"),
    "device": Parameter(str, "cpu, cuda, cuda:N or mps. Default: a GPU if there is one.", "NAME"),
    # Models
    "model": Parameter(
        str,
        "A model folder, file.py:function, hf:NAME_OR_FOLDER, chat:URL, or the URL of your scoring service.",
        "M",
    ),
    "model_hdsf": Parameter(str, "A folder from `train --detector hdsf`.", "DIR", "--model"),
    "defence": Parameter(str, "A folder that `harden` built around your own model.", "DIR"),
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
    "model_name": Parameter(str, "The model that a chat: endpoint is to run.", "NAME"),
    "prompt": Parameter(str, "Your own prompt template, for a chat: model.", "FILE"),
    "layout": Parameter(
        str,
        "The template of the text that an hf: or scikit-learn model was trained on.",
        "TEMPLATE",
    ),
    "send_extra": Parameter(
        str, "The extra fields that a service or a prompt receives. Default: none.", "A,B"
    ),
    "concurrency": Parameter(
        int,
        "The most requests in flight at once. Default: 4 to a scoring service, 32 to chat:.",
        "N",
    ),
    "max_rate": Parameter(
        float, "The most requests a second. Default: 10 to a scoring service, 100 to chat:.", "N"
    ),
    "timeout": Parameter(
        float, "Seconds for one whole request, to a service or chat:. Default: 30.", "S"
    ),
    "detector": Parameter(
        str,
        f"One of {', '.join(DETECTORS)}; or hf:NAME, to fine-tune that transformer. Default: the best for the kind of data.",
        "NAME",
    ),
    "detector_instead": Parameter(
        str,
        f"In place of --model, train and compare some of {', '.join(DETECTORS)}, hf:NAME and hf-post:NAME.",
        "A,B",
        "--detector",
    ),
    "fine_tune": Parameter(
        list[str],
        "A setting of an hf: detector: epochs, rate, batch, max_tokens or frozen, as epochs=5. Repeatable.",
        "NAME=VALUE",
    ),
    "under_attack": Parameter(
        int,
        "Also audit each detector, and give its accuracy with K comments planted, or K words of an article edited.",
        "K",
    ),
    "encoder": Parameter(
        str,
        "The sentence encoder's name or folder. Default: MiniLM, multilingual unless the text is English.",
        "NAME",
    ),
    "word_vectors": Parameter(str, "A word2vec or GloVe file to start hdsf from.", "FILE"),
    # Splits
    "test": Parameter(str, "Test on this data, and take all of DATA as the train part.", "DATA"),
    "split_by": Parameter(
        str, "duplicates, event or time. Default: the split column, or else duplicates.", "HOW"
    ),
    "all": _flag("Fit on every item, and hold none out.", "--all"),
    "folds": Parameter(int, "Cross-validate the detector on this many folds.", "N"),
    # Reading
    "fake_label": Parameter(str, "The label that means fake; join several with commas.", "VALUE"),
    "real_label": Parameter(
        str, "The label that means real. Other labels are counted and left out.", "VALUE"
    ),
    "column": Parameter(
        list[str],
        "Map a field to a column, as text=Body; text=3 with no header; time= for none; thread, parent and comment for replies in rows. Repeatable.",
        "FIELD=NAME",
    ),
    "comments_table": Parameter(str, "A second table, with a row for each comment.", "FILE"),
    "lang": Parameter(str, "Read only this language of the data, such as en.", "CODE"),
    "dates": Parameter(str, "day-first or month-first, for dates such as 01/02/2024.", "ORDER"),
    "encoding": Parameter(str, "The text encoding. Default: detected.", "NAME"),
    # Audits
    "threat": Parameter(
        str,
        "What the adversary controls: comments or post. Default: comments; for articles, post.",
        "WHAT",
    ),
    "comment_field": Parameter(
        list[str],
        "Fix a planted comment's metadata, as likes=0. Default: a real comment's. Repeatable.",
        "NAME=VALUE",
    ),
    "attacks": Parameter(
        str,
        f"Some of {', '.join(ATTACKS)}; or all. Default: all but {', '.join(ON_REQUEST)}.",
        "A,B",
    ),
    "k": Parameter(
        str,
        "How many comments may be added, or words edited. Default: 1,3; for accounts, 5% to 50% of a timeline.",
        "1,3",
        "-k",
    ),
    "budget": Parameter(int, "Model calls for each item, attack and k. Default: 32.", "N"),
    "max_length": Parameter(int, "The most characters in an added comment. Default: 2,000.", "N"),
    "position": Parameter(str, "Where it may stand: any, first or last. Default: any.", "WHERE"),
    "max_calls": Parameter(
        int, "A hard cap on all calls of the model. A call scores one item.", "N"
    ),
    "dry_run": _flag("Print the most calls that the run can cost, and stop.", "--dry-run"),
    "limit": Parameter(int, "Attack only this many test items.", "N"),
    "comments": Parameter(
        str, "Your own test comments to replay: a table with `comment` and `group`.", "FILE"
    ),
    "start": Parameter(
        str,
        "What hotflip, unitrigger and textbugger edit: copycat, title or comment. Default: copycat.",
        "TEXT",
    ),
    "max_flip_rate": Parameter(
        float,
        "Exit 1 if the flip rate's upper end is above this, in either direction at any k.",
        "R",
    ),
    "min_accuracy": Parameter(float, "Exit 1 if clean accuracy's lower end is below this.", "R"),
    "min_certified_accuracy": Parameter(
        float, "Exit 1 if certified accuracy's lower end is below this, at any k.", "A"
    ),
    "baseline": Parameter(
        str,
        "An earlier audit's folder. Replay its flips, and exit 1 if this model is measurably worse.",
        "RUN",
    ),
    "slice_by": Parameter(
        str, "Give the flip rate for each value of this column. Default: the event.", "COLUMN"
    ),
    "allow_ignores_comments": _flag(
        "Let a model that ignores comments pass the gate.", "--allow-ignores-comments"
    ),
    "redact": _flag("Write none of the data's text to the run folder.", "--redact"),
    "jobs": Parameter(int, "Worker processes on this machine. Default: 1.", "N"),
    "scheduler": Parameter(str, "The address of a Dask scheduler to run on.", "ADDRESS"),
    # The rest
    "defences": Parameter(
        str, f"Some of {', '.join(DEFENCES)}. Default: stack,normalise.", "A,B", "--with"
    ),
    "k_planned": Parameter(
        int,
        "How many planted comments to plan for. Default: 1; for accounts, 5% of a timeline.",
        "N",
        "-k",
    ),
    "detector_stacked": Parameter(
        str,
        "The stack's own comment-free detector: ngrams, the default, or post, which needs the neural extra.",
        "NAME",
        "--detector",
    ),
    "export_attacks": Parameter(
        str,
        "Also write attacked train items with their true labels, to retrain a model on.",
        "FILE",
        "--export",
    ),
    "host": Parameter(
        str,
        "The address to listen on. Default: 127.0.0.1. Any other needs GULLIBLE_SERVE_TOKEN.",
        "HOST",
    ),
    "port": Parameter(int, "The port to listen on; 0 takes a free one. Default: 8000.", "N"),
    "bound": Parameter(
        float,
        "For certify: the most that a bucket of comments moves the logit. Default: chosen on validation items.",
        "C",
    ),
    "buckets": Parameter(int, "For certify: how many buckets. Default: 16; for accounts, 64.", "N"),
    "explain": _flag("Add the words, comments or posts that weighed most.", "--explain"),
    "format": Parameter(str, "pan: write PAN 2020's XML files, with a folder as --out.", "NAME"),
    "kinds": Parameter(str, "Some of random, one-sided, hardest. Default: all.", "A,B"),
    "levels": Parameter(
        str, "Shares of the labels to flip. Default: 0,0.1,0.25,0.4,0.5,1.", "0,0.25"
    ),
    "seeds": Parameter(
        int, "How many seeds to repeat with. Default: 3 for noise, otherwise 1.", "N"
    ),
    "apply": Parameter(
        str, "A returned sheet. --out is then a corrected copy of the data.", "SHEET"
    ),
    "quick": _flag("A short run that shows the protocol; its figures are not results.", "--quick"),
    "ids": Parameter(str, "The articles to draw. Default: one of each class.", "A,B"),
}
# Options that a command words in its own way, and the keyword that each stands for.
KEYWORDS = {
    "out_demo": "out",
    "out_file": "out",
    "model_hdsf": "model",
    "detector_instead": "detector",
    "detector_stacked": "detector",
    "k_planned": "k",
    "export_attacks": "export",
}
# Options that take a list joined by commas, and the type of its parts.
LISTS = {
    "send_extra": str,
    "attacks": str,
    "k": int,
    "defences": str,
    "kinds": str,
    "levels": float,
    "ids": str,
}
# Options that are repeated as NAME=VALUE, and that Python takes as a dict.
PAIRS = ("column", "comment_field", "fine_tune")
# Options that Python takes as the fields of one object: keyword -> (class, option -> field).
GROUPS = {
    "read": (
        "ReadOptions",
        {"column": "columns"}
        | {n: n for n in "fake_label real_label comments_table lang dates encoding".split()},
    ),
    "model_options": (
        "ModelOptions",
        {"model_fake_label": "fake_label", "model_name": "name"}
        | {n: n for n in "prompt layout send_extra max_rate concurrency timeout".split()},
    ),
    "workers": ("Workers", {"jobs": "jobs", "scheduler": "scheduler"}),
}


def flag_of(name: str) -> str:
    return PARAMETERS[name].flag or f"--{name.replace('_', '-')}"
