"""Reading JSON without rounding a number or passing over a duplicate key."""

import json
from dataclasses import dataclass
from typing import Any, NoReturn

Object = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Number:
    """A JSON number in the one spelling that its value has."""

    text: str

    @staticmethod
    def parse(text: str) -> "Number":
        mantissa, _, exponent = text.lower().partition("e")
        whole, _, fraction = mantissa.lstrip("-").partition(".")
        digits = (whole + fraction).lstrip("0")
        significant = digits.rstrip("0")
        power = int(exponent or 0) - len(fraction) + len(digits) - len(significant)
        sign = "-" if text.startswith("-") else ""
        return Number(f"{sign}{significant}e{power}" if significant else "0e0")

    def __le__(self, other: "Number") -> bool:
        (sign, size), (other_sign, other_size) = self.sign_and_size(), other.sign_and_size()
        if sign != other_sign:
            return sign < other_sign
        return size <= other_size if sign > 0 else other_size <= size

    def sign_and_size(self) -> tuple[int, tuple[int, str]]:
        """Sizes sort as absolute values do. No power is worked out, since an exponent may be huge."""
        digits, power = self.text.lstrip("-").split("e")
        sign = 0 if digits == "0" else -1 if self.text.startswith("-") else 1
        return sign, (len(digits) + int(power), digits)

    def count(self) -> int:
        digits, power = map(int, self.text.split("e"))
        if digits < 0 or not 0 <= power < 20:
            raise ValueError("expected a whole number, 0 or more")
        return int(digits * 10**power)


def members(pairs: list[tuple[str, Any]]) -> Object:
    found = dict(pairs)
    if len(found) != len(pairs):
        raise ValueError("it has a duplicate key")
    return found


def refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


DECODER = json.JSONDecoder(
    object_pairs_hook=members, parse_int=Number.parse, parse_float=Number.parse, parse_constant=refuse_constant
)


def parse(text: bytes) -> Any:
    try:
        return DECODER.decode(text.decode())
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error.msg}: character {error.pos + 1})") from None
