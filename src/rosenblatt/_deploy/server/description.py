"""The OpenAPI description of a server, made from its model's columns."""

from typing import TYPE_CHECKING, Any

from ... import __version__
from ..._runtime.encoding import RowEncoding
from ..._runtime.operations.categories import Categories
from ..._runtime.schema import INDEXED
from .bodies import MAX_RECORDS

if TYPE_CHECKING:
    from .services import Service

JsonSchema = dict[str, Any]
EXAMPLES = 100  # the most categories that are listed for a column
_NUMBER = {"type": "number"}
_STRING = {"type": "string"}
_LABEL = {"type": ["string", "number", "boolean", "array"]}


def _list_of(items: JsonSchema) -> JsonSchema:
    return {"type": "array", "items": items}


SENTENCES: dict[str, JsonSchema] = {  # by the kind of a tagger's tokens
    "words": _list_of(_STRING),
    "characters": _STRING,
    "features": _list_of({"type": ["object", "array"]}),
}


def record_schema(encoding: RowEncoding) -> JsonSchema:
    """The JSON schema of a table's record. A cell that is null or left out is missing."""
    schema = encoding.schema
    if schema == INDEXED:
        indices = {"pattern": "^[0-9]{1,19}$"}
        return {"type": "object", "propertyNames": indices, "additionalProperties": _NUMBER}
    columns: dict[str, JsonSchema] = {
        name: {"type": ["string", "null"], "description": kind}
        for name, kind in schema.column_types.items()
    }
    for name in schema.read_as("numbers"):
        columns[name]["type"] = ["number", "null"]
    for name in schema.read_as("vectors"):
        columns[name] |= {"type": ["array", "null"], "items": _NUMBER}
    if categories := encoding.operation(Categories.name):
        for name, vocabulary in zip(categories.columns, categories.vocabularies, strict=True):
            columns[name]["examples"] = [word for word in vocabulary.words[:EXAMPLES] if word]
            columns[name]["x-all-listed"] = len(vocabulary.words) <= EXAMPLES
    return {"type": "object", "properties": columns}


def openapi(service: "Service", label_key: str | None, needs_token: bool, root: str) -> JsonSchema:
    """The OpenAPI document of a server, which describes /learn too if there is a `label_key`.

    `root` is where the application is mounted.
    """
    predict = _post("Answer for one record, or for each of a list.", "Record")
    predict["parameters"] = [_query("top", {"type": "integer", "minimum": 1})]
    if service.can_explain:
        predict["parameters"].append(_query("explain", {"type": "boolean"}))
    paths = {
        "/predict": {"post": predict},
        "/health": {"get": _get("The model's checksum, and any problem.") | {"security": []}},
        "/metrics": {"get": _get("Counts and latencies, in Prometheus's format.")},
    }
    prediction = {"anyOf": [_named("Class"), _list_of(_named("Class"))]}
    schemas = {
        "Record": service.record_schema(),
        "Class": _STRING | {"examples": service.labels, "x-several": service.multi_label},
        "Answer": _object_with("prediction", prediction),
        "Error": _object_with("error", _STRING),
    }
    if service.calibration and (len(service.labels) == 2 or service.multi_label):
        schemas["Class"]["x-threshold"] = service.calibration.threshold
    if label_key is not None:
        schemas["Labelled"] = {"allOf": [_named("Record"), _object_with(label_key, _LABEL)]}
        summary = "Learn labelled records. The answers are from before each was learnt."
        paths["/learn"] = {"post": _post(summary, "Labelled")}
        paths["/learn"]["post"]["parameters"] = [_query("new_class", {"type": "boolean"})]
    return {
        "openapi": "3.1.0",
        "info": {"title": "rosenblatt", "version": __version__},
        "servers": [{"url": root or "/"}],
        "security": [{"token": []}] if needs_token else [],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _named(name: str) -> JsonSchema:
    return {"$ref": f"#/components/schemas/{name}"}


def _object_with(key: str, value: JsonSchema) -> JsonSchema:
    return {"type": "object", "required": [key], "properties": {key: value}}


def _query(name: str, schema: JsonSchema) -> JsonSchema:
    return {"name": name, "in": "query", "schema": schema}


def _json(schema: JsonSchema) -> JsonSchema:
    return {"content": {"application/json": {"schema": schema}}}


def _one_or_list(name: str) -> JsonSchema:
    return _json({"anyOf": [_named(name), _list_of(_named(name)) | {"maxItems": MAX_RECORDS}]})


_REFUSAL = {"description": "The request was refused, and changed nothing."} | _json(_named("Error"))


def _get(summary: str) -> JsonSchema:
    return {"summary": summary, "responses": {"200": {"description": summary}, "4XX": _REFUSAL}}


def _post(summary: str, body: str) -> JsonSchema:
    answers = {"description": "An answer for each record."} | _one_or_list("Answer")
    return {
        "summary": summary,
        "requestBody": {"required": True} | _one_or_list(body),
        "responses": {"200": answers, "4XX": _REFUSAL},
    }
