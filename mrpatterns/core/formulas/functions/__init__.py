"""Every function and operator of a formula. Importing this fills the table."""

from mrpatterns.core.formulas.functions import dates, lists, logic, numbers, text
from mrpatterns.core.formulas.table import FUNCTIONS, Function

SECTIONS: dict[str, list[Function]] = {}  # of the reference page
for _title, _module in {
    "Choosing and converting": logic,
    "Numbers": numbers,
    "Text": text,
    "Dates and times": dates,
    "Lists and objects": lists,
}.items():
    _own = (each for each in FUNCTIONS.values() if each.module == _module.__name__)
    SECTIONS[_title] = list({each.names[0]: each for each in _own}.values())
