"""Checks JSON reports against the published schema."""

import json
from pathlib import Path

from jsonschema import Draft202012Validator

TEXT = (Path(__file__).parents[2] / "docs" / "report.schema.json").read_text()


def closed(node):
    return {**node, "additionalProperties": False} if "properties" in node else node


PUBLISHED = Draft202012Validator(json.loads(TEXT))
# The published schema allows new names. This one catches a name that it does not describe yet.
STRICT = Draft202012Validator(json.loads(TEXT, object_hook=closed))


def schema_errors(report, validator=STRICT):
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(report)]
