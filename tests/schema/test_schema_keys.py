"""The reader, the schema and docs/config.md know the same keys and words.

The reader's are taken from its messages, which list the choices for an unknown key or word.
"""

import re

import pytest
from config_schema import (
    SCHEMA,
    SOURCE,
    VALIDATOR,
    changed,
    closed_objects,
    distinct_objects,
    keyword,
    silt,
    words_of,
)

OBJECTS = distinct_objects()
each_object = pytest.mark.parametrize(
    ("config", "prefix", "schema"), OBJECTS, ids=[prefix or "top" for _, prefix, _ in OBJECTS]
)
SECTIONS = {
    "grid": "Grid",
    "shape": "Shape",
    "species": "Species",
    "source": "Sources",
    "deposits": "Deposits",
    "time": "Time and fields",
    "fields": "Time and fields",
    "lasers": "Lasers",
    "window": "Moving window",
}


def choices_offered(config, path, value, folder):
    message = silt("check", changed(config, path, value), folder).stderr
    found = re.search(rf"{re.escape(path)}(\.\?)?: unknown (key|word).*hoose from (.*)", message)
    return set(found[3].split(", ")) if found else set()


def test_the_samples_hold_every_object_of_the_schema():
    VALIDATOR.check_schema(SCHEMA)
    assert len(OBJECTS) == repr(SCHEMA).count("'additionalProperties': False")


@each_object
def test_keys_are_the_readers(config, prefix, schema, tmp_path):
    keys = choices_offered(config, f"{prefix}?", 1, tmp_path) | {"description"}
    if "file" in keys:
        keys.remove("generate")  # offered as advice; it makes the source one of another kind
    assert keys == set(schema["properties"])
    assert silt("check", changed(config, f"{prefix}description", ""), tmp_path).returncode == 0


@each_object
def test_words_and_inner_objects_are_the_readers(config, prefix, schema, tmp_path):
    for key, member in schema["properties"].items():
        words = words_of(member)
        if key in ("generate", "kernel"):
            kinds = (other["properties"].get(key, {}) for _, _, other in OBJECTS)
            words = set().union(*map(words_of, kinds))
        assert choices_offered(config, prefix + key, "?", tmp_path) == words, key
        inner_keys = choices_offered(config, prefix + key, {"?": 1}, tmp_path)
        assert bool(inner_keys) == bool(closed_objects(member)), key


@each_object
def test_every_key_is_explained(config, prefix, schema):
    for key, member in schema["properties"].items():
        description = keyword(member, "description")[0]
        defaults = keyword(member, "default")
        assert key in schema.get("required", []) or defaults or "default" in description, key
        assert all(map(VALIDATOR.evolve(schema=member).is_valid, defaults)), key
        for words, meanings in zip(
            keyword(member, "enum"), keyword(member, "enumDescriptions"), strict=False
        ):
            assert len(words) == len(meanings), key


def terms_about(path):
    """The words in code type in the section of the reference that covers a path."""
    headings = ["Top level"] + [SECTIONS[part] for part in path.split(".") if part in SECTIONS]
    page = (SOURCE / "docs" / "config.md").read_text(encoding="utf-8")
    section = page.split(f"\n## {headings[-1]}\n")[1].split("\n## ")[0]
    return set(re.findall(r"[$\w]+", " ".join(re.findall(r"`([^`\n]+)`", section))))


@each_object
def test_the_reference_covers_every_key_and_word(config, prefix, schema):
    for key, member in schema["properties"].items():
        assert key in terms_about(prefix) | {"description"}
        assert words_of(member) <= terms_about(prefix + key)
