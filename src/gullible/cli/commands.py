"""The commands. Each passes its options to the public function of the same name."""

import inspect
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperCommand

from gullible.api.options.parameters import GROUPS, PARAMETERS, SECTIONS, flag_of
lazy from gullible.cli.running import run

_READ = " ".join(GROUPS["read"].fields)
_OPEN = " ".join(["threshold", *GROUPS["model_options"].fields])
_SPLIT = "test split_by"
_WORK = "jobs scheduler"

# A trailing ! marks an option as required.
COMMANDS = {
    "demo": (
        "Audit a scikit-learn model, harden it and audit it again, on a synthetic corpus.",
        "out_demo force",
    ),
    "data": (
        "Say what was read and how, and look for duplicates and leaks.",
        f"data export {_READ} force",
    ),
    "train": (
        "Fit a built-in detector, and print its held-out score.",
        f"data out! detector fine_tune all {_SPLIT} encoder word_vectors {_READ} force device",
    ),
    "predict": (
        "Score every item: id, p_fake, verdict, and certified_k if there is a certificate.",
        f"data model! out_file! defence {_OPEN} unsure_margin explain format {_READ} {_WORK} force device",
    ),
    "evaluate": (
        "Measure a model, or compare detectors in a results table, with intervals and paired tests.",
        f"data out model detector_instead fine_tune seeds under_attack limit defence {_OPEN} trained_on {_SPLIT} folds encoder {_READ} {_WORK} force device",
    ),
    "audit": (
        "Find the planted comments, or edits to the post, that overturn a model's verdicts. With no --model, train one first.",
        "data out model defence threat attacks k max_length position comment_field budget max_calls dry_run limit comments start max_flip_rate min_accuracy min_certified_accuracy baseline slice_by allow_ignores_comments "
        f"redact {_OPEN} unsure_margin trained_on {_SPLIT} encoder {_READ} {_WORK} force device",
    ),
    "harden": (
        "Build a defence; by default, a certificate against planted comments.",
        f"data model! out! defences k_planned detector_stacked bound buckets max_calls dry_run export_attacks {_OPEN} trained_on {_SPLIT} encoder {_READ} force device",
    ),
    "serve": (
        "Answer HTTP requests with scores, verdicts and certificates.",
        f"model! defence host port {_OPEN} unsure_margin device",
    ),
    "compare": (
        "Pair two audits item by item. With --out, also write a report.",
        "before after out force",
    ),
    "noise": (
        "Measure how much label noise a detector can bear.",
        f"data out! detector fine_tune kinds levels seeds {_SPLIT} encoder {_READ} {_WORK} force device",
    ),
    "labels": (
        "Rank labels by how likely they are to be wrong, or apply corrections.",
        f"data out_file! apply detector fine_tune encoder {_READ} force device",
    ),
    "reproduce": (
        "Run a paper's experiments, beside its published figures.",
        f"paper data out! seeds quick test encoder {_READ} {_WORK} force device",
    ),
    "review": ("Score people's answers to the blind sheet of `reproduce malcom`.", "run answers"),
    "trees": (
        "Draw an hdsf model's sentence trees, and compare them by class.",
        f"data model_hdsf! out! ids seeds word_vectors {_READ} force device",
    ),
}

app = typer.Typer(
    help="Crash-test misinformation detectors. Exit codes: 0 done, 1 a gate failed, 2 bad input, 3 incomplete.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


class _Sectioned(TyperCommand):
    """Help with a heading for each kind of option. Typer's own panels would import Rich."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        title_of = {name: title for title, section in SECTIONS.items() for name in section}
        rows: dict[str, list[Any]] = {title: [] for title in ("Arguments", *SECTIONS)}
        for parameter in self.params:
            name = str(parameter.name)
            if PARAMETERS[name].positional:
                rows["Arguments"].append((PARAMETERS[name].metavar, PARAMETERS[name].help))
            else:
                rows[title_of[name]].append(parameter.get_help_record(ctx))
        rows["Running"].append(("-h, --help", "Show this message."))
        for title in filter(rows.get, rows):
            with formatter.section(title):
                formatter.write_dl(rows[title])


def _parameter(name: str) -> inspect.Parameter:
    keyword, declared = name.removesuffix("!"), PARAMETERS[name.removesuffix("!")]
    shown: dict[str, Any] = {
        "help": declared.help,
        "metavar": declared.metavar,
        "show_default": False,
    }
    info = (
        typer.Argument(**shown) if declared.positional else typer.Option(flag_of(keyword), **shown)
    )
    default: Any = False if declared.type is bool else None
    if name.endswith("!") or declared.positional:
        default = inspect.Parameter.empty
    kind = declared.type | None if default is None else declared.type
    return inspect.Parameter(
        keyword, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info]
    )


def _register(name: str, summary: str, options: str) -> None:
    def command(**given: Any) -> None:
        raise typer.Exit(run(name, given))

    parameters = [_parameter(option) for option in f"{options} seed json".split()]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    first_sentence = summary.split(". ")[0].rstrip(".") + "."
    app.command(name, cls=_Sectioned, help=summary, short_help=first_sentence)(command)


for _name, (_summary, _options) in COMMANDS.items():
    _register(_name, _summary, _options)


def _version(asked: bool) -> None:
    if asked:
        print(version("gullible"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_version)
    ] = False,
) -> None:
    pass
