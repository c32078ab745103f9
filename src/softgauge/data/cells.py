"""What one cell of text looks like: a number, a time, a historian's status word, or other text."""

import re
from functools import lru_cache
from typing import Literal

type Kind = Literal["empty", "number", "time", "status", "text"]

GROUPING = r"[ \u00a0\u202f'’]"
NUMBER = rf"[+\-−]?(?:\d+(?:(?:[.,]|{GROUPING})\d{{3}})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][+\-]?\d+)?"
EITHER_MARK = r"^[+\-]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234: a thousand and more, or one and a bit
CLOCK = (
    r"(?:[上下]午\s*)?\d{1,2}[:时]\d{1,2}分?(?::?\d{1,2}(?:[.,:]\d+)?秒?)?"
    r"(?:\s*[AaPp]\.?[Mm]\.?)?(?:\s*(?:Z|UTC|GMT|CES?T|EES?T))?(?:\s*[+\-]\d{1,2}(?::?\d\d)?)?"
)
MONTH_NAMES = (
    "jan janv ene gen янв|feb fev fév фев|mar mär mrz мар|apr avr abr апр|may mai mag мая май|"
    "jun juin giu июн|jul juil lug июл|aug aoû aou ago авг|sep set сен|oct okt ott out окт|nov ноя|"
    "dec dez déc dic дек"
)
MONTHS = {name: month for month, names in enumerate(MONTH_NAMES.split("|"), 1) for name in names.split()}
MONTH = rf"(?:{'|'.join(MONTHS)})[^\W\d]*\.?"
DATE = (
    r"\d{1,4}\s?([/.\-])\s?\d{1,2}\s?\1\s?(?:\d{4}|\d{1,2})\.?|\d{2,4}\s?年\s?\d{1,2}\s?月\s?\d{1,2}\s?日?"
    rf"|\d{{1,4}}(?:st|nd|rd|th|\.)?[ /\-]?{MONTH}[ /\-,]*\d{{2,4}}"
    rf"|{MONTH}[ /\-]\d{{1,2}}(?:st|nd|rd|th)?[ /\-,]+\d{{2,4}}"
)
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
IS_NUMBER = re.compile(rf"[$€£¥]?\s?{NUMBER}\s?%?")
IS_CLOCK = re.compile(CLOCK)
IS_TIME = re.compile(
    rf"(?:{CLOCK},?\s+)?{WEEKDAY}(?:{DATE})"
    rf"(?:[\sT,_:\-]*(?:{CLOCK}|\s\d\d?\.\d\d(?:\.\d\d)?|\s\d\d?\s?[ap]m)(?:\s[a-z]{{3,4}})?)?"
    rf"|{CLOCK}|{WEEKDAY}{MONTH}\s+\d+\s+{CLOCK}\s+\d{{4}}|\d{{8}}[T _]\d\d:?\d\d(?::?\d\d)?Z?",
    re.IGNORECASE,
)
ABSENT = r"|nan|n/?a|n\.a\.|null|nat|#n/a|-+|–|—|\?+|\*+|\."
IS_ABSENT = re.compile(ABSENT, re.IGNORECASE)
IS_STATUS = re.compile(
    rf"{ABSENT}|none|[+-]?inf(?:inity)?|#[a-z/0!?#]+|\[-?\d+\].*|bad.*|.*(?:fail(?:ed|ure)?|time ?out|error)"
    r"|no (?:data|sample|result|good.*|value)|i/o.*|comm.*|missing|invalid|pending"
    r"|scratched|shutdown|scan off|intf shut|pt created|configure|not connect.*"
    r"|(?:over|under) ?range|out of serv.*|offline|arc off-line|tag not found|err|坏值|无数据",
    re.IGNORECASE,
)
IS_CENSORED = re.compile(
    r"(?:n\.?d\.?|bdl|lo[dq])?\s*[<>≤≥＜＞].*|n\.?d\.?|bdl|not detected|below .*|未检出", re.IGNORECASE
)
IS_TOTAL = re.compile(
    r"(?:grand )?(?:totals?|sum|summe|gesamt|average|avg|mean|min|max|minimum|maximum|count"
    r"|st\.? ?dev|合计|总计|平均值?|итого)\s*:?",
    re.IGNORECASE,
)
TIME_WORDS = re.compile(
    r"time|date|stamp|epoch|sampled|reported|zeit|datum|fecha|hora|heure|дата|время|时间|日期|^ts$|^dt$",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> Kind:
    if not cell:
        return "empty"
    if len(cell) > 80:
        return "text"
    if IS_NUMBER.fullmatch(cell):
        return "number"
    if IS_TIME.fullmatch(cell):
        return "time"
    return "status" if IS_STATUS.fullmatch(cell) or IS_CENSORED.fullmatch(cell) else "text"


def decimal_mark(number: str) -> str | None:
    """The decimal mark that this spelling of a number gives away, if it does."""
    marks = re.findall("[.,]", number)
    if not marks or re.match(EITHER_MARK, number):
        return None
    if len(marks) > 1 and len(set(marks)) == 1:
        return "," if marks[0] == "." else "."
    return str(marks[-1])
