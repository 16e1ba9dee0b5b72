"""Finds things on the dashboard's pages."""

MARKUP = "</script><img src=x onerror=alert(1)><b id=planted>bold</b> [link](javascript:alert(2))"


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)
