"""What one cell of text looks like: a number, a time, a historian's status word, or other text."""

import re
from functools import lru_cache
from typing import Literal

type Kind = Literal["empty", "number", "time", "status", "text"]

GROUPING = r"[ \u00a0\u202f'’]"
NUMBER = rf"(?:[+\-−] *)?(?:\d+(?:(?:[.,]|{GROUPING})\d{{3}})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][+\-]?\d+)?"
EITHER_MARK = r"^[+\-]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234: a thousand and more, or one and a bit
CLOCK = (
    r"(?:[上下]午\s*)?\d{1,2}[:时]\d{1,2}分?(?::?\d{1,2}(?:[.,:]\d+)?秒?)?"
    r"(?:\s*[AaPp]\.?[Mm]\.?)?(?:\s*(?:Z|UTC|GMT|[CEW]ET|[A-Z]{1,3}[SD]T|MES?Z|MSK|SGT|HKT)\b)?"
    r"(?:\s*[+\-]\d{1,2}(?::?\d\d)?)?"
)
RESPELLINGS = {  # of rarer times, into the usual forms. Python and Polars both read these patterns.
    r"""^(?:'|DT#|=")(.*?)"?$""": "${1}",
    r"^(\d{4})(\d\d)(\d\d)[T _]?(\d\d):?(\d\d):?(\d\d)?(?:\.0)?(Z?)$": "${1}-${2}-${3} ${4}:${5}:${6}${7}",
    r"^(\d{4})(\d\d)(\d\d)(\d\d)(?:\.0)?$": "${1}-${2}-${3} ${4}:00",
    r"^(\d{4})(\d\d)(\d\d)(?:\.0)?$": "${1}-${2}-${3}",
    r"^(\d{1,4}) (\d\d?) (\d{1,4}) (\d\d?:)": "${1}-${2}-${3} ${4}",
    r"^(\w{3} \w{3} +\d+) (\d+:\d\d:\d\d(?: [A-Z]+)?) (\d{4})$": "${1} ${3} ${2}",
    r"(\d{4}):(\d\d:\d\d)": "${1} ${2}",
    r"(\d) ?(?:Uhr|hrs|\([A-Za-z ]+\))$": "${1}",
    r"(:\d\d) - \d.*:\d\d$": "${1}",  # a period, which goes by its start
    r"([AaPp])\.\s[Mm]\.": "${1}m",
    "오전|午前": "上午",
    "오후|午後": "下午",
    r"(\d\.?)[\s_T]+(\d\d?)[.\-h](\d\d)(?:[.\-](\d\d(?:\.\d+)?))?(\s?[AaPp][Mm])?$": (
        "${1} ${2}:${3}:${4}${5}"
    ),
    r"(\s\d\d?)\s?([AaPp][Mm])$": "${1}:00 ${2}",
    r":(\s?[AaPp][Mm]|Z|)$": "${1}",
}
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
    rf"(?:{CLOCK},?\s+)?{WEEKDAY}(?:{DATE})(?:[\sT,_:\-]*{CLOCK}(?:\s[a-z]{{3,4}})?)?|{CLOCK}", re.IGNORECASE
)
ABSENT = r"|nan|n/?a|n\.a\.|null|nat|#n/a|-+|–|—|\?+|\*+|\."
IS_ABSENT = re.compile(ABSENT, re.IGNORECASE)
IS_STATUS = re.compile(
    rf"{ABSENT}|none|[+-]?inf(?:inity)?|#[a-z/0!?#]+|\[-?\d+\].*|bad.*|.*(?:fail(?:ed|ure)?|time ?out|error)"
    r"|no (?:data|sample|result|good.*|value)|i/o.*|comm(?:s|unications?)?(?:[\W_].*)?|missing|invalid"
    r"|pending|scratched|shutdown|scan off|intf shut|pt created|configure|not connect.*"
    r"|[+-]?(?:over|under)(?: ?range|flow)?|burnout|out of serv.*|offline|arc off-line"
    r"|tag not found|err|坏值|无数据",
    re.IGNORECASE,
)
IS_NO_READING = re.compile(  # the few of those that cannot be a grade or a mode
    r"bad(?: input)?|i/o timeout|no (?:data|sample|value)|(?:comm|calc|unit) (?:fail(?:ed|ure)?|down)"
    r"|scan off|intf shut|pt created|not connect(?:ed)?|arc off-line|tag not found|坏值|无数据",
    re.IGNORECASE,
)
IS_CENSORED = re.compile(
    r"(?:n\.?d\.?|bdl|lo[dq])?\s*[<>≤≥＜＞].*|n\.?d\.?|bdl|not detected|below .*|未检出", re.IGNORECASE
)
IS_TOTAL = re.compile(
    r"(?:(?:grand|daily|weekly|monthly|sub) ?)?(?:totals?|sum|summe|gesamt|average|avg|mean"
    r"|min|max|minimum|maximum|count|st\.? ?dev|合计|总计|平均值?|итого)\s*:?",
    re.IGNORECASE,
)
TIME_WORDS = re.compile(
    r"time|date|stamp|epoch|sampled|reported|yyyy|zeit|datum|fecha|hora|heure|дата|время|时间|日期"
    r"|^(?:ts|dt|clock)$",
    re.IGNORECASE,
)
IS_UNNAMED = re.compile(r"column \d+")
IS_VALUE = re.compile(
    r"(?i)(?:\w+[ _])?(?:var|real|float|resultmeasure)?(?:value|result|reading)|val|pv|wert|数?值"
)


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> Kind:
    if not cell:
        return "empty"
    if len(cell) > 80:
        return "text"
    if IS_NUMBER.fullmatch(cell):
        return "number"
    if IS_TIME.fullmatch(cell) or (sum(map(str.isdigit, cell)) > 4 and IS_TIME.fullmatch(respelled(cell))):
        return "time"
    return "status" if IS_STATUS.fullmatch(cell) or IS_CENSORED.fullmatch(cell) else "text"


def respelled(cell: str) -> str:
    for pattern, spelling in RESPELLINGS.items():
        cell = re.sub(pattern, spelling.replace("${", "\\g<").replace("}", ">"), cell, count=1)
    return cell


def decimal_mark(number: str) -> str | None:
    """The decimal mark that this spelling of a number gives away, if it does."""
    marks = re.findall("[.,]", number)
    if not marks or re.match(EITHER_MARK, number.strip("$€£¥% ")):
        return None
    if len(marks) > 1 and len(set(marks)) == 1:
        return "," if marks[0] == "." else "."
    return str(marks[-1])
