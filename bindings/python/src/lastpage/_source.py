"""A source, and what the component says that it needs."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from ._component import ask, encode_options
from ._errors import LastpageError
from ._messages import Fetch

MOST_BYTES = 1 << 20


def _read(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise LastpageError("bad_source", "it is over the limit of 1 MiB.")
    return content.decode()


class Source:
    """A checked description of one collection. It never changes, so threads can share it.

    Make one with `from_file`, `from_text` or `from_dict`. Like a shell script, it is trusted.
    """

    _fetch: Fetch | None = None
    """Answers the requests of a source that was made from a function or a client."""

    def __init__(
        self, *, _text: str, _name: str | None, _folder: Path, _shared_auth: str | None = None
    ) -> None:
        self._text = _text
        self._default_name = _name
        options = encode_options({"name": _name, "shared_auth": _shared_auth})
        self._about: dict[str, Any] = ask("describe", _text, options)
        ca_file = self._about["ca_file"]
        self._ca_file = (_folder / ca_file).absolute() if ca_file else None

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Reads TOML or JSON. The file's stem names a source that has no `name`."""
        path = Path(path)
        try:
            text, shared = _read(path), path.with_name("shared.auth")
            auth = _read(shared) if shared.exists() else None
            return cls(_text=text, _name=path.stem, _folder=path.parent, _shared_auth=auth)
        except OSError as error:
            raise LastpageError("bad_source", f"{path}: {error.strerror}") from error
        except UnicodeDecodeError:
            raise LastpageError("bad_source", f"{path}: it is not UTF-8 text.") from None
        except LastpageError as error:
            raise LastpageError(error.code, f"{path}: {error}") from None

    @classmethod
    def from_text(cls, text: str, *, name: str | None = None) -> Self:
        """Reads TOML or JSON. `name` names a source that has no `name`."""
        return cls(_text=text, _name=name, _folder=Path())

    @classmethod
    def from_dict(cls, keys: Mapping[str, Any], *, name: str | None = None) -> Self:
        """Takes the keys of a source file."""
        try:
            text = json.dumps(dict(keys), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise LastpageError("bad_source", f"The source is not JSON: {error}.") from None
        return cls.from_text(text, name=name)

    @property
    def name(self) -> str:
        """The name of its paging tool."""
        return str(self._about["name"])

    @property
    def origin(self) -> str:
        """The only origin that its requests and its credential go to."""
        return str(self._about["origin"])

    def __repr__(self) -> str:
        return f"<lastpage.Source {self.name} at {self.origin}>"

    def _options(self, **more: Any) -> str:
        own = {"name": self._default_name, "rollout": self._rollout(), "identifies": True}
        return encode_options(own | {"shares_limits": True} | more)

    def _rollout(self) -> str | None:
        """Read for each operation, so that the switch also reaches sources already loaded."""
        own_switch = f"LASTPAGE_ROLLOUT_{self.name.upper().replace('-', '_')}"
        for variable in (own_switch, "LASTPAGE_ROLLOUT"):
            if rollout := os.environ.get(variable):
                options = encode_options({"name": self._default_name, "rollout": rollout})
                try:
                    ask("describe", self._text, options)
                except LastpageError as error:
                    raise LastpageError(error.code, f"{variable}: {error}") from None
                return rollout
        return None
