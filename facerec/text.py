"""Users' text, made safe to show. Each format adds its own escaping to this."""

import re

# Control characters, the marks that reverse the text after them, and what XML and UTF-8 forbid.
# A file's name holds surrogates where its bytes are not valid Unicode.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object, keep: str = "") -> str:
    """The text with each such character spelled out as in Python, apart from those in `keep`."""
    return UNPRINTABLE.sub(
        lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], str(text)
    )
