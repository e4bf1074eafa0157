"""Figures as the docs write them."""


def shown(estimate, form="+.3f"):
    if estimate.value is None:
        return ""
    value, low, high = (format(each or 0, form).replace("-", "−") for each in estimate)
    return value if estimate.low is None else f"{value} [{low}, {high}]"
