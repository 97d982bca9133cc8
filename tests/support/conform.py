"""Usage: conform.py REPLIES < OPENAPI

Holds real replies against an OpenAPI document: their routes, statuses, types and bodies.
A key that the document does not name is a fault too. It exits with 1 if there are faults, or no replies.
"""
import json
import re
import sys

import jsonschema

document = json.load(sys.stdin)
resolver = jsonschema.RefResolver.from_schema(document)


def branches(schema):
    if "$ref" in schema:
        yield from branches(resolver.resolve(schema["$ref"])[1])
    for part in schema.get("allOf", []) + schema.get("oneOf", []) + schema.get("anyOf", []):
        yield from branches(part)
    yield schema


def unnamed_keys(value, schemas, where):
    parts = [branch for schema in schemas for branch in branches(schema)]
    if isinstance(value, list):
        for item in value:
            yield from unnamed_keys(item, [part["items"] for part in parts if "items" in part], where + "[]")
    elif isinstance(value, dict) and any("properties" in part for part in parts):
        for key, item in value.items():
            named = [part["properties"][key] for part in parts if key in part.get("properties", {})]
            if not named:
                yield f"{where}.{key} is not in the document"
            yield from unnamed_keys(item, named, f"{where}.{key}")


def find_operation(method, path):
    for template, methods in document["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path.split("?")[0]) and method.lower() in methods:
            return template, methods[method.lower()]
    return path, None


def faults_of(reply):
    template, operation = find_operation(reply["method"], reply["path"])
    where = f"{reply['method']} {template}"
    if reply["status"] >= 400:
        response = document["components"]["responses"]["Error"]
    elif not reply["path"].startswith(("/api/", "/metrics")):
        return
    else:
        response = operation and operation["responses"].get(str(reply["status"]))
    content = response and response["content"].get(reply["type"])
    if content is None:
        yield f"{where}: status {reply['status']} with {reply['type']} is not in the document"
    elif reply["type"] == "application/json":
        validator = jsonschema.Draft202012Validator(content["schema"], resolver=resolver)
        for error in validator.iter_errors(reply["body"]):
            cause = jsonschema.exceptions.best_match([error])
            yield f"{where}: {re.sub(r'[0-9]+', '', cause.json_path)}: {cause.message[-200:]}"
        yield from unnamed_keys(reply["body"], [content["schema"]], f"{where}: $")


with open(sys.argv[1], encoding="utf-8") as file:
    lines = set(file)
faults = sorted({fault for line in lines for fault in faults_of(json.loads(line))})
print("\n".join(faults[:50]) if lines else "no replies")
sys.exit(1 if faults or not lines else 0)
