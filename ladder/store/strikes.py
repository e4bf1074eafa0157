"""The kinds of strike, and strikes for old markets, which state their bounds only in the rules."""

import re

STRIKE_TYPES = ("between", "greater", "greater_or_equal", "less", "less_or_equal")
_NUMBER = r"\$?([-−]?\d+(?:,\d{3})*(?:\.\d+)?)"
_BETWEEN = re.compile(rf"between {_NUMBER}\s*(?:°F?|degrees)?\s*(?:-|–|and|to)\s*{_NUMBER}", re.IGNORECASE)
_ONE_SIDED = re.compile(rf"(greater|less) than (or equal to )?{_NUMBER}", re.IGNORECASE)


def _number(text: str) -> float:
    return float(text.replace("−", "-").replace(",", ""))


def strikes_from_rules(rules: str) -> tuple[str, float | None, float | None] | None:
    """The strike type, floor and cap that the rules state, if they state any."""
    if match := _BETWEEN.search(rules):
        low, high = sorted(map(_number, match.groups()))
        return "between", low, high
    if match := _ONE_SIDED.search(rules):
        side, strike = match[1].lower(), _number(match[3])
        kind = f"{side}_or_equal" if match[2] else side
        return (kind, strike, None) if side == "greater" else (kind, None, strike)
    return None
