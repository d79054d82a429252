"""Calls an entry point of a package.

Usage: python wheel.py PACKAGE ENTRY_POINT [ARG ...]
"""

import importlib
import sys
from importlib import metadata


def find_entry_points(package, name):
    """Returns the entry points called name in package, or in all packages if package is empty."""
    if package:
        try:
            distributions = [metadata.distribution(package)]
        except metadata.PackageNotFoundError:
            return []
    else:
        # Python imports the version of a package that is first on sys.path. In
        # reverse order, that version overwrites the others in the dictionary.
        reversed_distributions = reversed(list(metadata.distributions()))
        distributions = {d.metadata["Name"]: d for d in reversed_distributions}.values()
    return [
        entry_point
        for distribution in distributions
        for entry_point in distribution.entry_points
        if entry_point.name == name
    ]


def call_entry_point(entry_point):
    """Calls entry_point. Only the return value of a console script is an exit status."""
    result = entry_point.load()()
    if entry_point.group == "console_scripts" and type(result) is int:
        sys.exit(result)


def call_package_function(package, name):
    """Imports package and calls its function called name."""
    module = importlib.import_module(package.replace("-", "_"))
    function = getattr(module, name, None)
    if not callable(function):
        sys.exit(f"the package {package!r} has no entry point or function {name!r}")
    function()


def main(package, name, *args):
    sys.argv = [name, *args]
    entry_points = find_entry_points(package, name)
    targets = sorted({entry_point.value for entry_point in entry_points})
    if len(targets) > 1 and not package:
        sys.exit(f"the entry point {name!r} is ambiguous: it matches {targets}; set package_name")
    if entry_points:
        call_entry_point(entry_points[0])
    elif package:
        call_package_function(package, name)
    else:
        sys.exit(f"no package has the entry point {name!r}; install it, or list its wheel under libraries")


if __name__ == "__main__":
    main(*sys.argv[1:])
