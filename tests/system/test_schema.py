"""The JSON Schema for editors and the parser agree on keys, names, types, ranges and defaults."""
import copy
import json
import re

import jsonschema
import pytest
from harness import ROOT

SCHEMA = json.loads((ROOT / "docs/scenario.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
UNKNOWN = "z" * 30  # near no name, so that the parser lists them all
GONE = object()
PROBES = [GONE, True, UNKNOWN, -1, 0, 0.5, 1, [], {}]

PROBLEMS = {
    "linear": {"A": -1, "b": 1, "dimension": 1},
    "expression": {"f": "0*x0", "roots": [0], "dialect": 2},
    "regression": {"data": "rows.csv", "loss": "squared", "l2": 0, "target": "y", "features": ["x"]}
    | {"standardize": True, "decimal": ".", "header": True},
    "td": {"discount": 0.5, "lambda": 0, "transitions": [[1]], "cost": 1, "initial": 0}
    | {"features": [[1]], "hidden": 0, "episodic": False, "dialect": 2},
    "program": {"dimension": 1, "roots": []},
}
TOP = {"$schema": "x", "description": "", "seed": 1, "log_every": 1, "tick": "1ms", "timeout": "1s"}
NOISE = {"std": 0, "relative": 0, "correlation": 0, "bias": 0}
LATENCY = {
    "delay": "1ms",
    "jitter": "1ms",
    "correlation": 0,
    "distribution": "normal",
    "packets": "",
}
TRACE = {"trace": "rows.csv", "column": "y", "unit": "ms", "interval": "request", "dialect": 2}
EVALUATOR = {"delay": 0, "use": "latest", "gain": 1, "noise": NOISE, "latency": LATENCY}
FORMULA_TD = {"type": "td", "discount": 0.5, "next": "s0/2", "value": "x0*s0", "roots": [0]}


def scenario(kind="linear", **keys):
    return {"problem": {"type": kind, **PROBLEMS[kind]}, "alpha": 1, "steps": 1, "cloud": {}} | keys


# Each is a scenario, and the path of an object in it whose keys are then varied one by one.
PLACES = [
    (scenario(**TOP, parameters={}, start=0, average=False, mobile={}), ()),
    (scenario(alpha={"scale": 1, "offset": 1, "power": 1}), ("alpha",)),
    (scenario(start={"uniform": [0, 1]}), ("start",)),
    (scenario("regression", cloud=EVALUATOR | {"batch": 1, "rows": [1, 2]}), ("cloud",)),
    (scenario("regression", cloud={"split": "even"}), ("cloud",)),
    (scenario(cloud={"A": -1, "b": 1}), ("cloud",)),
    (scenario("expression", cloud={"f": "x0"}), ("cloud",)),
    (scenario(cloud={"delay": {"uniform": [0, 1]}}), ("cloud", "delay")),
    (scenario(cloud=EVALUATOR), ("cloud", "noise")),
    (scenario(cloud=EVALUATOR), ("cloud", "latency")),
    (scenario(cloud={"latency": TRACE}), ("cloud", "latency")),
    (scenario(problem=FORMULA_TD), ("problem",)),
    *((scenario(kind), ("problem",)) for kind in PROBLEMS),
]

# What is right here depends on a file, a formula or another key, so the parser refuses more.
ONLY_THE_PARSER_KNOWS = {
    "tick",
    "cloud.f",
    *(f"cloud.latency.{key}" for key in ("trace", "column", "unit", "dialect")),
    *(f"problem.{key}" for key in "A data target f next value cost initial features".split()),
}


def at(document, path):
    for key in path:
        document = document[key]
    return document


def changed(document, path, value):
    document = copy.deepcopy(document)
    at(document, path[:-1])[path[-1]] = value
    if value is GONE:
        del at(document, path[:-1])[path[-1]]
    return document


def branches(schema):
    """A schema, and all that it refers to or chooses among."""
    yield schema
    referred = [at(SCHEMA, schema["$ref"].split("/")[1:])] if "$ref" in schema else []
    for each in referred + schema.get("allOf", []) + schema.get("anyOf", []):
        yield from branches(each)


def rules(document, path):
    """The schemas that speak of the value at this path."""
    found = list(branches(SCHEMA))
    for key in path:
        children = [each["properties"][key] for each in found if key in each.get("properties", {})]
        if key == "problem":
            children.append(SCHEMA["definitions"][document["problem"]["type"]])
        found = [branch for child in children for branch in branches(child)]
    return found


def complaint(lab, document):
    """Why the parser refuses the scenario, or None. These options stop a run once it is read."""
    lab.write("rows.csv", "x,y\n1,2\n2,3\n4,4\n")
    lab.write("s.json", document)
    message = lab.refusal("run", "s.json", "--netem", "--listen", "127.0.0.1:0")
    return None if message.startswith("lagloop: --netem:") else message


def names_offered(lab, document):
    return set(re.search("use one of: (.*)", complaint(lab, document))[1].split(", "))


def around_the_limits(schemas):
    for schema in schemas:
        for key in {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"} & set(schema):
            limit = schema[key]
            gap = 1 if isinstance(limit, int) else abs(limit) / 1e9
            yield from (limit - gap, limit, limit + gap)


@pytest.mark.parametrize("document, path", PLACES)
def test_they_know_the_same_keys(lab, document, path):
    keys = {key for each in rules(document, path) for key in each.get("properties", {})}
    with_unknown_key = changed(document, (*path, UNKNOWN), 1)
    # Each type of problem adds its own keys to an evaluator.
    typed = [scenario(kind, cloud={UNKNOWN: 1}) for kind in PROBLEMS if path == ("cloud",)]
    assert set().union(*(names_offered(lab, each) for each in [with_unknown_key, *typed])) == keys
    assert not VALIDATOR.is_valid(with_unknown_key)


@pytest.mark.parametrize("document, path", PLACES)
def test_they_take_the_same_values(lab, document, path):
    assert complaint(lab, document) is None and VALIDATOR.is_valid(document)
    disagreements = []
    for place in [(*path, key) for key in at(document, path)]:
        name, schemas = ".".join(place), rules(document, place)
        for value in PROBES + sorted(set(around_the_limits(schemas))):
            variant = changed(document, place, value)
            message, is_valid = complaint(lab, variant), VALIDATOR.is_valid(variant)
            is_formula = f'at character 1: "{UNKNOWN}" is not known' in (message or "")
            may_differ = is_valid and (name in ONLY_THE_PARSER_KNOWS or is_formula)
            if is_valid != (not message) and not may_differ:
                disagreements.append((name, value, message))
        for names in filter(None, (schema.get("enum") for schema in schemas)):
            assert names_offered(lab, changed(document, place, UNKNOWN)) == set(names)
    assert disagreements == []


def as_formulas(value):
    if isinstance(value, dict):
        return {key: as_formulas(each) for key, each in value.items()}
    if isinstance(value, list):
        return [as_formulas(each) for each in value]
    if isinstance(value, str):
        return re.sub("^1(m?s)$", r"one \1", value)
    return value if isinstance(value, bool) else f"{value}*one"


@pytest.mark.parametrize("document", [document for document, _ in PLACES])
def test_they_take_a_formula_for_every_number(lab, document):
    variant = as_formulas(document) | {"parameters": {"one": 1}}
    assert complaint(lab, variant) is None
    VALIDATOR.validate(variant)


def test_they_take_the_same_names_of_parameters(lab):
    functions = names_offered(lab, scenario(alpha=f"{UNKNOWN}(1)"))
    taken = [*functions, *"x0 w12 s1 next0 delay measured auto all 2a _a a-b γ".split(), "a" * 41]
    for name in [*taken, *"x s next x0a delay2 sine e a_1".split(), "a" * 40]:
        document = scenario(parameters={name: 1})
        is_free = name not in taken
        assert VALIDATOR.is_valid(document) == (not complaint(lab, document)) == is_free, name


def leaves(document, path=()):
    for key, value in document.items():
        yield from leaves(value, (*path, key)) if isinstance(value, dict) else [(*path, key)]


@pytest.mark.parametrize(
    "problem", [{"type": "regression", "data": "builtin:wine"}, FORMULA_TD], ids=lambda p: p["type"]
)
def test_they_have_the_same_defaults(lab, problem):
    given = scenario(problem=problem, alpha={"scale": 0.1}, cloud={"noise": {}, "latency": {}})
    folder = lab.run(lab.write("s.json", given))
    filled = folder.records("start")[0]["scenario"]
    VALIDATOR.validate(filled)
    defaults = [
        (path, rule["default"])
        for path in leaves(filled)
        for rule in rules(filled, path)
        if "default" in rule
    ]
    assert len(defaults) > 15
    assert [(path, at(filled, path)) for path, _ in defaults] == defaults


def test_the_scenarios_that_ship_are_valid():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    paths = [*ROOT.glob("server/scenarios/*.json"), *ROOT.glob("examples/*.json")]
    assert len(paths) > 10
    for path in paths:
        VALIDATOR.validate(json.loads(path.read_text()))
