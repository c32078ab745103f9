import json
import re

from softgauge.sensor.checks import REASONS
from softgauge.sensor.tracker import EXPLANATIONS
from softgauge.web.server import STATIC
from softgauge.web.tools import catalogue

CHINESE = json.loads(STATIC["zh.json"].read_text("utf-8"))
REPORTED = json.loads(STATIC["zh-reports.json"].read_text("utf-8"))


def phrases():
    for path in STATIC.values():
        yield from re.findall(r'\bt\(\s*"([^"]+)"', path.read_text("utf-8"))
    for each in (*catalogue().tools.values(), *catalogue().demos.values()):
        yield from (each.title, each.text)
    for tool in catalogue().tools.values():
        yield tool.group
        for action in tool.actions:
            yield action.label
            yield from (label for field in action.fields for label in (field.label, *field.parts))


def test_every_phrase_has_its_chinese():
    assert [phrase for phrase in dict.fromkeys(phrases()) if phrase not in CHINESE] == []


def test_every_reason_that_an_operator_is_given_has_its_chinese():
    reasons = {reason.replace("{tag}", "{0}") for reason in (*REASONS, *EXPLANATIONS.values())}
    assert reasons - {"", *REPORTED} == set()


def test_no_translation_drops_a_value():
    for english, chinese in (CHINESE | REPORTED).items():
        assert re.findall(r"\{\d\}", english) == sorted(re.findall(r"\{\d\}", chinese))
