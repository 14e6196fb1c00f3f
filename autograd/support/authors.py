"""Say whose some code is: the user's, this library's, or that of an installed package."""

import sys
import sysconfig
from collections.abc import Mapping
from enum import Enum
from functools import cache

ON_HEAP, IMMUTABLE = 1 << 9, 1 << 8  # flags of a class


class Author(Enum):
    """Whose code a module holds."""

    USER = "followed everywhere"
    NETWORKS = "`nn`, whose code is read for the attributes that it names"
    ENGINE = "`autograd`, which keeps nothing but the functions that it is given"
    PACKAGE = "installed, so its code is not read and its globals are not followed"


def author_of(module: object) -> Author:
    """Whose the module with this name is."""
    name = module if isinstance(module, str) else "builtins"
    package = name.partition(".")[0]
    if package in ("autograd", "nn"):
        return Author.ENGINE if package == "autograd" else Author.NETWORKS
    if (path := getattr(sys.modules.get(name), "__file__", None)) is None:
        return Author.PACKAGE if package in sys.stdlib_module_names else _by_package(name, package)
    return Author.PACKAGE if name != "__main__" and _is_installed(path) else Author.USER


def author_of_code(scope: Mapping[str, object]) -> Author:
    """Whose the code with these globals is."""
    return author_of(scope.get("__name__", "__main__"))


def author_of_class(kind: type) -> Author:
    """A class that `exec` makes claims to be built in, and one from C may name no real module."""
    author = author_of(kind.__module__)
    if author is Author.USER or kind.__module__ == "builtins":
        is_python = kind.__flags__ & (ON_HEAP | IMMUTABLE) == ON_HEAP
        return Author.USER if is_python else Author.PACKAGE
    return author


def _by_package(name: str, package: str) -> Author:
    return Author.USER if name == package else author_of(package)


@cache
def _is_installed(path: str) -> bool:
    folders = path.replace("\\", "/").split("/")
    in_packages = "site-packages" in folders or "dist-packages" in folders
    return in_packages or path.startswith(sysconfig.get_path("stdlib"))
