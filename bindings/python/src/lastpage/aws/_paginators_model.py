"""What botocore's models say about one paginated operation."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self

from botocore import xform_name
from botocore.client import BaseClient
from botocore.model import OperationModel, Shape, StructureShape

from .._errors import LastpageError


@dataclass(frozen=True)
class Limit:
    """The input member that sets the size of a page."""

    name: str
    least: int
    most: int | None
    is_required: bool
    is_text: bool

    @classmethod
    def of(cls, members: StructureShape, name: str) -> Self:
        shape = members.members[name]
        is_text = shape.type_name == "string"
        # The bounds of a string are on its length, and not on the number that it holds.
        bounds: Any = {} if is_text else shape.metadata
        least = max(bounds.get("min", 1), 1)
        return cls(name, least, bounds.get("max"), name in members.required_members, is_text)

    def within_bounds(self, size: int) -> int:
        return max(self.least, min(size, self.most or size))

    def as_member(self, size: int) -> int | str:
        return str(size) if self.is_text else size


@dataclass(frozen=True)
class Paginator:
    service: str
    method: str
    operation: OperationModel
    input: StructureShape
    output: StructureShape
    tokens: dict[str, str]
    """Each input member that continues the walk, with the JMESPath of its value in a reply."""
    more_flag: str | None
    limit: Limit | None
    result_key: str
    other_result_keys: list[str]

    @classmethod
    def of(cls, client: BaseClient, method: str, result_key: str | None) -> Self:
        service = client.meta.service_model
        _require_a_paginator(client, method)
        operation = service.operation_model(client.meta.method_to_api_mapping[method])
        members, output = operation.input_shape, operation.output_shape
        assert members is not None and output is not None, "the tokens are members of these"
        # Only this attribute has the model that the client itself loaded.
        model = vars(client.get_paginator(method))["_pagination_cfg"]
        keys = _listed(model["result_key"])
        if result_key is not None and result_key not in keys:
            message = f"`{result_key}` is no result key of {method}. It has: {', '.join(keys)}."
            raise LastpageError("bad_source", message)
        # Beside a list, a result key that is a single value is a count or an echo of the request.
        lists = [key for key in keys if shape_at(output, key).type_name in ("list", "map")]
        result_key = result_key or (lists or keys)[0]
        tokens = zip(_listed(model["input_token"]), _listed(model["output_token"]), strict=True)
        return cls(
            service=service.service_name,
            method=method,
            operation=operation,
            input=members,
            output=output,
            tokens=dict(tokens),
            more_flag=model.get("more_results"),
            limit=Limit.of(members, model["limit_key"]) if "limit_key" in model else None,
            result_key=result_key,
            other_result_keys=[key for key in lists if key != result_key],
        )

    def __str__(self) -> str:
        return f"{self.service}.{self.method}"

    @property
    def result_type(self) -> str:
        return shape_at(self.output, self.result_key).type_name

    @property
    def always_has_results(self) -> bool:
        """Whether the model promises the result key in every reply, even with no records."""
        shape: Shape = self.output
        for name in self.result_key.split("."):
            if name not in shape.required_members:
                return False
            shape = members_of(shape)[name]
        return True


def members_of(shape: Shape) -> dict[str, Shape]:
    return dict(shape.members) if isinstance(shape, StructureShape) else {}


def shape_at(shape: Shape, path: str) -> Shape:
    for name in path.split("."):
        if name not in members_of(shape):
            raise LastpageError("bad_source", f"The model of the reply has no member `{path}`.")
        shape = members_of(shape)[name]
    return shape


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _require_a_paginator(client: BaseClient, method: str) -> None:
    service, methods = client.meta.service_model.service_name, client.meta.method_to_api_mapping
    if method not in methods:
        near = get_close_matches(xform_name(method), methods, n=1)
        advice = f" Did you mean `{near[0]}`?" if near else ""
        raise LastpageError("bad_source", f"{service} has no operation `{method}`.{advice}")
    if not client.can_paginate(method):
        advice = "If it does page, describe that in a source, and pass `fetch`."
        message = f"botocore has no paginator for {service}.{method}. {advice}"
        raise LastpageError("bad_source", message)
