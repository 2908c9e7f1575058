"""From a class of options to the flags that typer parses."""

import inspect
import signal
import sys
from collections.abc import Callable
from inspect import Parameter
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from nmt.commands.options import TrainFlags
from nmt.errors import as_flag
from nmt.options import Options


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """For `command(options, process, ...)`. Any further parameters are flags that only choose how to print."""
    first, _, *printing = inspect.signature(command).parameters.values()
    kind: type[Options] = first.annotation

    def parsed(**values: Any) -> None:
        from nmt.commands.process import OwnProcess

        chosen = {parameter.name: values.pop(parameter.name) for parameter in printing}
        if kind is not TrainFlags:  # a trainer saves on SIGTERM instead
            # As an exception, SIGTERM clears a half-written output away, as Ctrl-C does.
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        with OwnProcess() as process:
            command(kind.checked(**values), process, **chosen)

    parameters = [_parameter(name, field) for name, field in fields_of(kind).items()]
    parameters += [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in printing]
    parsed.__name__, parsed.__doc__ = command.__name__, command.__doc__
    parsed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    parsed.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return parsed


def fields_of(kind: type[Options]) -> dict[str, FieldInfo]:
    """A command's own options come before those that it shares."""
    names = [name for group in kind.__mro__ for name in inspect.get_annotations(group)]
    return {name: kind.model_fields[name] for name in names if name in kind.model_fields}


def flags_of(name: str, field: FieldInfo) -> list[str]:
    """An argument has none."""
    if field.kw_only is False:
        return []
    if field.annotation == bool | None:
        return [f"{as_flag(name)}/{as_flag(f'no_{name}')}"]
    return ["-o", "--output"] if name == "output" else [as_flag(name)]


def metavar_of(field: FieldInfo) -> str | None:
    if get_origin(field.annotation) is Literal:
        return "|".join(get_args(field.annotation))
    return None if field.annotation in (bool, bool | None) else field.title


def _parameter(name: str, field: FieldInfo) -> Parameter:
    kind: Any = (
        str if get_origin(field.annotation) is Literal else field.annotation
    )  # `checked` knows the choices
    flags = flags_of(name, field)
    default = field.default
    if field.is_required():
        default = Parameter.empty
    elif default == []:
        default = None
    shown: dict[str, Any] = {
        "metavar": metavar_of(field),
        "help": field.description,
        "show_default": default is not None,
    }
    spelling = typer.Option(*flags, **shown) if flags else typer.Argument(**shown)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, spelling])
