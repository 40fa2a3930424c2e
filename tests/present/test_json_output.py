"""The JSON is made from tables, which mypy cannot hold against the records."""

from dataclasses import fields

from worktidy.core import results
from worktidy.present import json_output


def test_every_result_has_a_row():
    kinds = {each for each in vars(results).values() if isinstance(each, type)}
    every = {kind for kind in kinds if issubclass(kind, results.Result)}
    assert every - {*json_output._PLAIN, *json_output._COMPUTED} == {results.Result, results.Report}


def test_the_plain_keys_are_fields_of_their_records():
    for kind, keys in json_output._PLAIN.items():
        assert set(keys) <= {field.name for field in fields(kind)}, kind
