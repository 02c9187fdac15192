"""Every option, declared once. A command names those it takes in `commands.py`."""

from typing import Any, NamedTuple

from typer import Argument, Option

from gullible.attacks import ATTACKS, ON_REQUEST
from gullible.defences import DEFENCES
from gullible.detectors import DETECTORS
from gullible.papers import PAPERS


class Declared(NamedTuple):
    type: Any
    info: Any
    default: Any = None


REQUIRED = ...


def _option(
    kind: Any, text: str, metavar: str | None = None, *flags: str, default: Any = None
) -> Declared:
    return Declared(
        kind | None, Option(*flags, help=text, metavar=metavar, show_default=False), default
    )


def _flag(text: str, name: str) -> Declared:
    return Declared(bool, Option(name, help=text), False)


def _argument(text: str, metavar: str, kind: Any = str) -> Declared:
    return Declared(kind, Argument(help=text, metavar=metavar, show_default=False), REQUIRED)


OPTIONS = {
    "data": _argument("A file, a folder, an archive, or the name pheme.", "DATA"),
    "paper": _argument(f"One of {', '.join(PAPERS)}.", "PAPER"),
    "before": _argument("The first audit's folder.", "BEFORE"),
    "after": _argument("The second audit's folder.", "AFTER"),
    "run": _argument("The folder that `reproduce malcom` wrote.", "RUN"),
    "answers": _argument("Returned copies of its review-sheet.csv.", "SHEET", list[str]),
    "out": _option(str, "The folder to write.", "DIR"),
    "out_demo": _option(str, "The folder to write. Default: gullible-demo.", "DIR", "--out"),
    "out_file": _option(
        str, "The file to write: .csv, .tsv, .xlsx, .jsonl, .json or .parquet.", "FILE", "--out"
    ),
    "export": _option(
        str, "Write the items in Gullible's own format: .jsonl, .json or .parquet.", "FILE"
    ),
    "force": _flag("Replace a different result that is already there.", "--force"),
    "json": _flag("Print the result as JSON.", "--json"),
    "seed": _option(int, "The seed of everything random. Default: 0.", "N"),
    "device": _option(str, "cpu, cuda or cuda:N. Default: a GPU if there is one.", "NAME"),
    # Models
    "model": _option(
        str,
        "A model folder, file.py:function, hf:NAME_OR_FOLDER, or the URL of your scoring service.",
        "M",
    ),
    "model_hdsf": _option(str, "A folder from `train --detector hdsf`.", "DIR", "--model"),
    "defence": _option(str, "A folder that `harden` built around your own model.", "DIR"),
    "threshold": _option(
        float,
        "Call an item fake at this P(fake) or above. Default: 0.5, or the defence's own.",
        "P",
    ),
    "unsure_margin": _option(
        float, "Call an item unsure within this distance of the threshold. Default: 0.", "P"
    ),
    "trained_on": _option(
        str, "What your model was trained on; those items are left out of every metric.", "DATA"
    ),
    "model_fake_label": _option(
        str, "The fake class of an hf: or scikit-learn model, if its name does not say.", "NAME"
    ),
    "max_rate": _option(
        float, "The most requests a second to a scoring service. Default: 10.", "N"
    ),
    "timeout": _option(float, "Seconds to wait for a scoring service. Default: 30.", "S"),
    "detector": _option(
        str, f"One of {', '.join(DETECTORS)}. Default: the best for the kind of data.", "NAME"
    ),
    "detector_instead": _option(
        str, f"In place of --model, train one of {', '.join(DETECTORS)}.", "NAME", "--detector"
    ),
    "encoder": _option(
        str,
        "The sentence encoder's name or folder. Default: MiniLM, multilingual unless the text is English.",
        "NAME",
    ),
    "word_vectors": _option(str, "A word2vec or GloVe file to start hdsf from.", "FILE"),
    # Splits
    "test": _option(str, "Test on this data, and take all of DATA as the train part.", "DATA"),
    "split_by": _option(
        str, "duplicates, event or time. Default: the split column, or else duplicates.", "HOW"
    ),
    "all": _flag("Fit on every item, and hold none out.", "--all"),
    "folds": _option(int, "Cross-validate the detector on this many folds.", "N"),
    # Reading
    "fake_label": _option(str, "The label that means fake; join several with commas.", "VALUE"),
    "real_label": _option(
        str, "The label that means real. Other labels are counted and left out.", "VALUE"
    ),
    "column": _option(
        list[str],
        "Map a field to a column, as text=Body; text=3 with no header; time= for none. Repeatable.",
        "FIELD=NAME",
    ),
    "comments_table": _option(str, "A second table, with a row for each comment.", "FILE"),
    "lang": _option(str, "Read only this language of the data, such as en.", "CODE"),
    "dates": _option(str, "day-first or month-first, for dates such as 01/02/2024.", "ORDER"),
    "encoding": _option(str, "The text encoding. Default: detected.", "NAME"),
    # Audits
    "attacks": _option(
        str,
        f"Some of {', '.join(ATTACKS)}; or all. Default: all but {', '.join(ON_REQUEST)}.",
        "A,B",
    ),
    "k": _option(
        str,
        "How many comments may be added. Default: 1,3; for accounts, 5% to 50% of a timeline.",
        "1,3",
        "-k",
    ),
    "budget": _option(int, "Model calls for each item, attack and k. Default: 32.", "N"),
    "max_length": _option(int, "The most characters in an added comment. Default: 2,000.", "N"),
    "position": _option(str, "Where it may stand: any, first or last. Default: any.", "WHERE"),
    "max_calls": _option(int, "A hard cap on all calls of the model. A call scores one item.", "N"),
    "dry_run": _flag("Print the most calls that the run can cost, and stop.", "--dry-run"),
    "limit": _option(int, "Attack only this many test items.", "N"),
    "comments": _option(
        str, "Your own test comments to replay: a table with `comment` and `group`.", "FILE"
    ),
    "start": _option(
        str,
        "What hotflip, unitrigger and textbugger edit: copycat, title or comment. Default: copycat.",
        "TEXT",
    ),
    "max_flip_rate": _option(
        float,
        "Exit 1 if the flip rate's upper end is above this, in either direction at any k.",
        "R",
    ),
    "min_accuracy": _option(float, "Exit 1 if clean accuracy's lower end is below this.", "R"),
    "allow_ignores_comments": _flag(
        "Let a model that ignores comments pass the gate.", "--allow-ignores-comments"
    ),
    "redact": _flag("Write none of the data's text to the run folder.", "--redact"),
    "jobs": _option(int, "Worker processes on this machine. Default: 1.", "N"),
    "scheduler": _option(str, "The address of a Dask scheduler to run on.", "ADDRESS"),
    # The rest
    "defences": _option(str, f"Some of {', '.join(DEFENCES)}. Default: certify.", "A,B", "--with"),
    "bound": _option(
        float,
        "For certify: the most that a bucket of comments moves the logit. Default: chosen on validation items.",
        "C",
    ),
    "buckets": _option(int, "For certify: how many buckets. Default: 16; for accounts, 64.", "N"),
    "explain": _flag("Add the words, comments or posts that weighed most.", "--explain"),
    "format": _option(str, "pan: write PAN 2020's XML files, with a folder as --out.", "NAME"),
    "kinds": _option(str, "Some of random, one-sided, hardest. Default: all.", "A,B"),
    "levels": _option(
        str, "Shares of the labels to flip. Default: 0,0.1,0.25,0.4,0.5,1.", "0,0.25"
    ),
    "seeds": _option(
        int, "How many seeds to repeat with. Default: 3 for noise, 1 for reproduce.", "N"
    ),
    "apply": _option(str, "A returned sheet. --out is then a corrected copy of the data.", "SHEET"),
    "quick": _flag("A short run that shows the protocol; its figures are not results.", "--quick"),
    "ids": _option(str, "The articles to draw. Default: one of each class.", "A,B"),
}
# Options that a command words in its own way, and the keyword that each stands for.
KEYWORDS = {
    "out_demo": "out",
    "out_file": "out",
    "model_hdsf": "model",
    "detector_instead": "detector",
}
# Options that take a list joined by commas, and the type of its parts.
LISTS = {"attacks": str, "k": int, "defences": str, "kinds": str, "levels": float, "ids": str}
