"""The corpus of echoed secrets: what an API says of a credential, and what is then to be shown."""

from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape

MARK = "LASTPAGE-REDACTED"
ODD = "/s3cr3t +to&ken%25é="
BEARER, QUERY = {"type": "bearer"}, {"type": "query", "name": "key"}
BASIC = {"type": "basic", "username": "admin"}


@dataclass(frozen=True)
class Echoes:
    name: str
    auth: dict[str, str]
    secret: str
    # From each text in a record to what it becomes.
    shown: dict[str, str]
    # Texts of an error, none of which may reach the log.
    in_errors: tuple[str, ...]

    def __str__(self) -> str:
        return self.name


def hidden(*texts: str) -> dict[str, str]:
    return dict.fromkeys(texts, MARK)


def unchanged(*texts: str) -> dict[str, str]:
    return {text: text for text in texts}


def encoded(login: str) -> str:
    return b64encode(login.encode()).decode().rstrip("=")


CORPUS = [
    Echoes(
        "every spelling",
        QUERY,
        ODD,
        hidden(
            ODD,
            quote(ODD),
            quote(ODD, safe="").lower(),
            quote_plus(ODD),
            quote(quote(ODD, safe="")),
        )
        | hidden(escape(ODD).replace("é", "&#233;"), ODD.replace("/", "&#x2F;"))
        | unchanged(ODD[:-3]),
        (quote(ODD), quote_plus(ODD)),
    ),
    Echoes(
        "inside other text",
        {"type": "header", "name": "X-Key", "prefix": "Key "},
        "k3y-0123456789",
        {"xk3y-0123456789x": f"x{MARK}x", "k3y-0123456789" * 2: MARK * 2}
        | {"é Key k3y-0123456789 ✓": f"é Key {MARK} ✓"},
        ("k3y-0123456789",),
    ),
    Echoes(
        "data that looks like a mark",
        BEARER,
        "t0ken-0123456789",
        hidden("t0ken-0123456789") | unchanged(f"a {MARK}", f"{MARK}~", f"{MARK}~12"),
        ("t0ken-0123456789",),
    ),
    Echoes(
        "a password that is a word",
        BASIC,
        "postgres",
        unchanged("postgres", "on postgres 15", "?db=postgresql")
        | {"?password=postgres&x=1": f"?password={MARK}&x=1"}
        | hidden(encoded("admin:postgres")),
        ("postgres", encoded("admin:postgres")),
    ),
    Echoes(
        "sixteen letters are no word",
        BEARER,
        "abcdefghijklmnop",
        {"the abcdefghijklmnops": f"the {MARK}s"},
        ("abcdefghijklmnop",),
    ),
    Echoes(
        "a short secret",
        BEARER,
        "ab12",
        unchanged("ab12", "?key=ab123") | {"?key=ab12": f"?key={MARK}"},
        ("ab12",),
    ),
    Echoes(
        "a key with a filler for a password",
        {"type": "basic"},
        "long-api-key-1:X",
        hidden("long-api-key-1:X", "long-api-key-1", encoded("long-api-key-1:X")) | unchanged("=X"),
        ("long-api-key-1",),
    ),
    Echoes(
        "no letter or digit",
        BEARER,
        "+/+/-_-_.~",
        hidden("+/+/-_-_.~", quote("+/+/-_-_.~", safe="")),
        ("+/+/-_-_.~",),
    ),
]
