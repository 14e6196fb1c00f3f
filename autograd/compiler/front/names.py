"""Read a function's bytecode for the globals and attributes that it names."""

import dis
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate, pairwise
from types import CodeType
from typing import NamedTuple

GLOBALS = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}
STORES = {"STORE_SUBSCR", "STORE_SLICE"}
COPIERS = {"copy", "empty_like", "zeros_like", "ones_like", "full_like"}
# Two habits of code are listed with its attributes, under names that no attribute can have.
COMPARES_IDENTITY, FILLS_A_COPY = "a is b", "copy[i] = x"
# The methods that syntax, a built-in or another method calls without naming them.
TO_TEXT = ("__format__", "__str__", "__repr__")
IMPLIED = {
    **dict.fromkeys(["==", "!=", "CONTAINS_OP", "index", "count"], ("__eq__", "__ne__")),
    **dict.fromkeys(["FORMAT_VALUE", "FORMAT_SIMPLE", "FORMAT_WITH_SPEC"], TO_TEXT),
    **dict.fromkeys(["str", "repr", "format"], TO_TEXT),
    **dict.fromkeys(["type", "__class__", "replace"], ("__new__", "__init__", "__post_init__")),
    **dict.fromkeys(["dict", "DICT_MERGE", "DICT_UPDATE"], ("keys",)),
    "id": (COMPARES_IDENTITY,),
}


class Names(NamedTuple):
    """What some code names, with the functions and comprehensions inside it."""

    globals: dict[str, None]
    attributes: set[str]
    imports: dict[str, None]


@lru_cache(maxsize=4096)
def names_in(code: CodeType) -> Names:
    names = Names({}, set(), {})
    for previous, instruction in pairwise(dis.get_instructions(code)):  # the first names nothing
        name = instruction.argval
        names.attributes.update(IMPLIED.get(instruction.opname, ()))
        if isinstance(name, CodeType):
            inner = names_in(name)
            names.globals.update(inner.globals)
            names.attributes.update(inner.attributes)
            names.imports.update(inner.imports)
        elif instruction.opname == "LOAD_CONST" and isinstance(name, str):
            for field in re.findall(r"{(\w*\.[\w.]+)", name):  # as in "{0.rate}".format(settings)
                names.attributes.update(field.split("."))
        elif instruction.opname == "COMPARE_OP" and previous.opname != "LOAD_CONST":
            names.attributes.update(IMPLIED.get(name, ()))
        elif instruction.opname == "IS_OP" and previous.opname != "LOAD_CONST":
            names.attributes.add(COMPARES_IDENTITY)
        elif instruction.opname in STORES and COPIERS & {*code.co_names}:
            names.attributes.add(FILLS_A_COPY)
        elif instruction.opcode in dis.hasname:
            names.attributes.update(IMPLIED.get(name, ()))
            if instruction.opname in GLOBALS:
                names.globals[name] = None
            elif instruction.opname == "IMPORT_NAME":
                names.imports[name] = None
            elif name != "__init__":  # super().__init__ is followed with the class that is called
                names.attributes.add(name)
    return names


def modules_for(name: str, scope: Mapping[str, object]) -> list[str]:
    """The modules that an import of `name`, relative or not, may give code with these globals."""
    package = str(scope.get("__package__") or "")
    parents = accumulate(package.split("."), "{}.{}".format) if package else ()
    return [name, name.partition(".")[0], *[f"{parent}.{name}".rstrip(".") for parent in parents]]
