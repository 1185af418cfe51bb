"""The stand-in's JSON fits what Pydantic emits, by Pydantic's own judgement and by our validator's."""

import json
import subprocess
from pathlib import Path

MODELS = 150


def in_draft_7(schema):
    """Our validator reads draft-07, which has other words for a tuple and none for a union's tag."""
    if isinstance(schema, list):
        return [in_draft_7(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {key: in_draft_7(item) for key, item in schema.items() if key != "discriminator"}
    if kept.get("format") == "uuid4":
        kept["format"] = "uuid"
    return {"items" if key == "prefixItems" else key: item for key, item in kept.items()}


def test_json_fits_random_models(gateways, project, mellea_python):
    gateway = gateways()
    urls = [gateway.route(replies={"stand-in": name}).url.geturl() for name in ("agreeable", "refusing")]
    script = Path(__file__).parent.parent / "helpers/pydantic_models.py"
    done = subprocess.run([mellea_python, script, str(MODELS), *urls], stdout=subprocess.PIPE, check=True)
    tried = json.loads(done.stdout)
    assert len(tried) == 2 * MODELS
    assert [(each["seed"], each["text"], each["error"]) for each in tried if each["error"]] == []

    def case(text, schema, type="is-json"):
        return {"vars": {"text": text}, "assert": [{"type": type, "value": in_draft_7(schema)}]}

    tests = [case(each["text"], each["schema"]) for each in tried] + [case("{}", tried[0]["schema"], "not-is-json")]
    project.write("config.json", {"prompts": ["{{text}}"], "providers": ["echo"], "tests": tests})
    project.run("eval", "-c", "config.json", "--no-table")


def test_a_member_keeps_its_value_whatever_stands_beside_it(gateways):
    def answer(**properties):
        return json.loads(route.ask(format={"type": "object", "properties": properties, "$defs": {"Node": node}}))

    route = gateways().route(replies={"stand-in": "agreeable"})
    nodes = {"type": "array", "items": {"$ref": "#/$defs/Node"}}
    node = {"type": "object", "properties": {"children": nodes}, "required": ["children"]}
    tags = {"type": "array", "uniqueItems": True, "minItems": 2, "items": {"type": "integer"}}
    alone = answer(nodes=nodes) | answer(tags=tags)
    assert alone == {"nodes": [{"children": [{"children": []}]}], "tags": [1, 2]}
    assert answer(more=nodes, tags=tags, also=tags, nodes=nodes).items() >= alone.items()
