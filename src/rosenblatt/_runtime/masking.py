"""Long numbers and e-mail addresses in a text, which a model sees only as shapes."""

import re
from collections.abc import Container

# Exports in other languages have the same pattern. Its lengths are bounded, so it is linear.
PERSONAL = re.compile(
    r"(?<![\w.%+-])[\w.%+-]{1,64}@[A-Za-z0-9][A-Za-z0-9.-]{0,254}|[0-9](?:[ -]?[0-9]){6,39}",
    re.ASCII,
)


def masked(text: str, recurring: Container[str]) -> str:
    """The text with a word such as 11_digits for each such string that is not `recurring`."""

    def shape(match: re.Match[str]) -> str:
        if match[0] in recurring:
            return match[0]
        if "@" in match[0]:
            return " e_mail "
        return f" {sum(map(str.isdigit, match[0]))}_digits "

    return PERSONAL.sub(shape, text)
