"""What dates, times and random ids look like. Digits and layout do most of the work."""

import re

_WORD = r"[^\W\d_]{2,12}\.?"
_YEAR = r"(?:19|20|25)\d\d"  # 25xx is the Thai calendar
_NUMERAL = r"[\d〇零一二三四五六七八九十两]"
_WEEKDAYS = (
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|mittwoch"
    r"|(?:mon|diens|donners|frei|sams|sonn)tag"
    r"|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche|lunes|martes|miércoles|jueves|viernes|sábado"
    r"|domingo|\w+-feira|(?:lune|marte|mercole|giove|vener)dì|sabato|domenica|понедельник|вторник"
    r"|среда|четверг|пятница|суббота|воскресенье"
)
_MONTHS = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
)
_DATES = (
    rf"{_YEAR}[-/.] ?\d\d?[-/.] ?\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)\b",
    rf"\d\d?(?:\.|st|nd|rd|th|er|º)?[ -](?:de |of |tháng )?(?:{_WORD}|\d\d?)"
    rf",?[ -](?:de |năm )?{_YEAR}",
    rf"\d\d? \S{{3,12}} {_YEAR}",
    rf"{_WORD} \d\d?(?:st|nd|rd|th)?,? {_YEAR}",
    rf"\b{_MONTHS} (?:{_YEAR}|\d\d?\b)|\d\d?(?:st|nd|rd|th)? {_MONTHS}\b",
    rf"{_YEAR}[01]\d[0-3]\d(?:[T_ -]?\d{{4,6}})?\b",
)
TIMESTAMP = re.compile(
    "|".join(
        (
            rf"(?:{_WORD},? (?:den |le |el )?)?(?:{'|'.join(_DATES)})",  # a weekday may lead
            r"\d\d?[:：h]\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?|\b\d\d?(?:\.\d\d)? ?(?:[ap]m|uhr)\b",
            rf"(?:{_NUMERAL}{{1,4}} ?[年月日号时時点分秒년월일시분초] ?){{2,}}",
            r"(?:星期|周|週|礼拜)[一二三四五六日天]|[月火水木金土日]曜|[월화수목금토일]요일",
            rf"\b(?:{_WEEKDAYS})\b",
            r"(?<![0-9a-z])1[5-9]\d{8}(?:\d{3}|\d{6}|\d{9}|\.\d+)?(?![0-9a-z])",  # Unix time
        )
    ),
    re.IGNORECASE,
)
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
RANDOM_ID = re.compile(
    r"(?=[A-Za-z_-]*[0-9])[\w-]{8,}|(?=[a-f]*[0-9])[0-9a-f]{6,}|(?:[a-z]*[A-Z]){4}[A-Za-z]{6,}",
    re.ASCII,
)
