"""The verbs and their options. Nothing here imports torch."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from recbole_social.cli import verbs
from recbole_social.errors import UserError, unknown
from recbole_social.settings.values import parse_value

SETTINGS_HELP = "Any RecBole or model setting can be given as --key=value, as in --epochs=20."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")

    def flag(self, name: str, help: str) -> None:
        self.add_argument(name, nargs="?", const=True, type=_boolean, metavar="BOOL", help=help)

    def run_options(self) -> None:
        self.epilog = SETTINGS_HELP
        self.set_defaults(takes_settings=True)
        self.add_argument("--dataset", help="a known name, a demo, or a folder in --data_path")
        self.add_argument("--data_path", help="the folder of data sets (default: dataset)")
        self.add_argument("--output_dir", help="where to write (default: a new folder in runs)")
        self.add_argument("--config_files", help="YAML files of settings, separated by commas")
        self.add_argument("--preset", help="'paper' for the settings of the model's paper")


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    top = _Parser(
        prog="recbole-social",
        description="Social and multiplex graph recommenders for RecBole. With no verb it trains.",
        epilog="Try: recbole-social --model=GNNSR_MAM --dataset=demo-social",
    )
    group = top.add_subparsers(title="verbs", parser_class=_Parser)

    def verb(function: Callable[..., Any]) -> _Parser:
        summary = function.__doc__
        parser = group.add_parser(
            function.__name__,
            help=summary,
            description=summary,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
        )
        parser.set_defaults(verb=function)
        return parser

    train = verb(verbs.train)
    train.add_argument("--model", help="see the verb `models` (default: the best for the data)")
    train.run_options()
    train.flag("--refit", "also train on all rows, and serve that model")
    train.flag("--resume", "go on with a run that was stopped")

    verb(verbs.evaluate).add_argument("--run", required=True, help="a run folder")
    verb(verbs.models)
    return top, dict(group.choices)


def parse(arguments: Sequence[str]) -> tuple[Callable[..., int | None], dict[str, Any]]:
    """The function for the verb, and its keyword arguments."""
    top, parsers = _parsers()
    if not arguments or arguments[0] in ("-h", "--help"):
        top.parse_args(["--help"])
    name, *rest = ["train", *arguments] if arguments[0].startswith("-") else arguments
    if name not in parsers:
        raise unknown("verb", name, parsers)
    known, extra = parsers[name].parse_known_args(rest)
    options = vars(known)
    if not options.pop("takes_settings", False) and extra:
        names = parsers[name]._option_string_actions
        raise unknown(f"option of {name}", extra[0].partition("=")[0], names)
    if name == "train" and not {"dataset", "config_files"} & options.keys():
        raise UserError("Name a data set, as in --dataset=demo-social.")
    return options.pop("verb"), options | _settings(extra)


def _settings(arguments: list[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    while arguments:
        argument = arguments.pop(0)
        key, equals, text = argument.removeprefix("--").partition("=")
        if not equals and arguments and not arguments[0].startswith("--"):
            equals, text = "=", arguments.pop(0)
        if not (argument.startswith("--") and equals):
            raise UserError(f"Cannot read '{argument}'. Settings have the form --key=value.")
        value = parse_value(text)
        if key in settings and settings[key] != value:
            raise UserError(f"The setting {key} is given twice, with different values.")
        settings[key] = value
    return settings


def _boolean(text: str) -> bool:
    if (value := parse_value(text)) not in (True, False):
        raise argparse.ArgumentTypeError(f"'{text}' is neither true nor false")
    return bool(value)
