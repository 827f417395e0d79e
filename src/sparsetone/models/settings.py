"""Checking a method's settings, which come as Python values or as text from a command line."""

import math
import typing
from contextlib import suppress
from typing import Any, Literal

from sparsetone.errors import InputError, check_choice, check_count, check_number, short_repr

_MAX_ATOMS = 4096
_BOOLEAN_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def parse_setting(name: str, annotation: Any, value: Any) -> Any:
    """Convert a value to the type that the setting is annotated with, or raise ``InputError``."""
    if type(None) in typing.get_args(annotation):
        if value is None or (isinstance(value, str) and value == "auto"):
            return None
        annotation = typing.get_args(annotation)[0]
    if typing.get_origin(annotation) is Literal:
        check_choice(name, value, typing.get_args(annotation))
        return value
    if annotation is bool:
        return _parse_boolean(name, value)
    return _parse_number(name, annotation, value)


def _parse_boolean(name: str, value: Any) -> bool:
    word = str(value).lower()
    if word not in _BOOLEAN_WORDS:
        raise InputError(f"{name} must be true or false, not {short_repr(value)}")
    return _BOOLEAN_WORDS[word]


def _parse_number(name: str, number_type: type, value: Any) -> float:
    if isinstance(value, str):
        with suppress(ValueError):  # The checks below report text that is not a number.
            value = number_type(value)
    if name.endswith("alpha") and check_number(name, value) == 0:
        raise InputError(f"{name} must be above 0, or the codes would not be sparse")
    if number_type is not int:
        return check_number(name, value)
    is_dictionary_size = name.endswith(("components", "words"))
    return check_count(name, value, _MAX_ATOMS if is_dictionary_size else math.inf)
