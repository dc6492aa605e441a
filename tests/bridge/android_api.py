"""Generation of the Android stubs, and their comparison with the published API."""

import ast
import re
import subprocess
from functools import cache
from importlib.metadata import distribution

from tests.bridge.support import FIRMWARE_DIRECTORY
from tests.services import find_program

_MEMBER_PATTERN = re.compile(
    r" *(?:public|protected) (static )?(?:native |abstract )?(?:<T> )?"
    r"(?:([^ (]+) )?([\w.]+)(?:\((.*)\))?;"
)
_CLASS_PATTERN = re.compile(r"(?:[a-z]+ )*(?:class|interface) (\S+)(?: extends (\S+))? \{")
# The Python annotations that the published stubs use for Java return types.
_PYTHON_RETURN_TYPES = {
    "void": "None",
    "boolean": "bool",
    "long": "int",
    "double": "float",
    "java.lang.String": "str",
}


def write_stubs(output_directory):
    """Write one Java file for each paragraph of api.txt, and return their paths."""
    paths = []
    for source in (FIRMWARE_DIRECTORY / "android/stubs/api.txt").read_text().split("\n\n")[1:]:
        package, name = re.match(r"package (.+);\n.*?(?:class|interface) (\w+)", source).groups()
        path = output_directory / package.replace(".", "/") / f"{name}.java"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(re.sub(r"(?m)^( *)(?!package|protected)(?=\w)", r"\1public ", source))
        paths.append(path)
    return paths


def list_declarations(class_directory):
    """Return javap's listing of the compiled Android stubs."""
    paths = sorted(class_directory.glob("android/**/*.class"))
    listing = subprocess.check_output([find_program("javap"), "-protected", *paths], text=True)
    return listing.replace("$", ".")


def find_unpublished_declarations(listing):
    """Return the lines of `listing` that do not match the published Android API."""
    unpublished = []
    for line in listing.splitlines():
        if match := _CLASS_PATTERN.fullmatch(line):
            class_name, base = match.groups()
            if not _find_class(class_name) or (base and base not in _list_ancestors(class_name)):
                unpublished.append(line)
        elif line.startswith(" ") and not _has_member(
            class_name, *_MEMBER_PATTERN.fullmatch(line).groups()
        ):
            unpublished.append(f"{class_name}:{line}")
    return unpublished


def _has_member(class_name, static_modifier, return_type, name, parameters):
    if return_type is None and not parameters:
        return True  # a default constructor, which javac adds to the stubs
    expected_types = list(map(_simplify_type, parameters.split(", "))) if parameters else []
    return_type = _simplify_type(_PYTHON_RETURN_TYPES.get(return_type, return_type or "None"))
    if name == class_name:
        owners, name = [class_name], "__init__"
    else:
        owners = _list_ancestors(class_name)
    for member in (member for owner in owners for member in _find_class(owner).body):
        if parameters is None:
            if isinstance(member, ast.AnnAssign) and member.target.id == name:
                return ast.unparse(member.annotation) == f"typing.ClassVar[{return_type}]"
        elif getattr(member, "name", None) == name:
            is_static = "staticmethod" in map(ast.unparse, member.decorator_list)
            arguments = (member.args.posonlyargs + member.args.args)[not is_static :]
            accepted_types = [_get_java_types(argument.annotation) for argument in arguments]
            if (
                len(accepted_types) == len(expected_types)
                and all(map(set.__contains__, accepted_types, expected_types))
                and is_static == bool(static_modifier)
                and return_type in _get_java_types(member.returns)
            ):
                return True
    return False


def _simplify_type(type_name):
    """Convert `java.util.List<android.os.Bundle>` to `List[Bundle]`."""
    type_name = re.sub(r"(.+)\[\]$", r"JavaArray[\1]", type_name.replace("<?>", "<Object>"))
    type_name = type_name.translate(str.maketrans("<>", "[]")).replace("java.lang.Class", "Type")
    return re.sub(r"\w+\.|_\w+__", "", type_name).replace("JavaArrayJInt", "JavaArray[int]")


def _get_java_types(annotation):
    """Return the Java types that an annotation denotes: `int | java.jlong` is only a long."""
    names = set(map(_simplify_type, ast.unparse(annotation).split(" | ")))
    primitives = {name[1:] for name in names if re.fullmatch("j[a-z]+", name)}
    return primitives or names


def _list_ancestors(class_name):
    """Return `class_name` and its superclasses within the Android packages."""
    package = re.match(r"[a-z.]+", class_name)[0]
    bases = [ast.unparse(base) for base in getattr(_find_class(class_name), "bases", [])]
    bases = [base if base[0].islower() else package + base for base in bases]
    ancestors = (name for base in bases if _find_class(base) for name in _list_ancestors(base))
    return [class_name, *ancestors]


@cache
def _find_class(class_name):
    package, nested_names = re.fullmatch(r"([a-z.]+)\.(.*)", class_name).groups()
    node = _parse_package(package) if package.startswith("android") else None
    for name in nested_names.split("."):
        classes = (child for child in getattr(node, "body", []) if isinstance(child, ast.ClassDef))
        node = next((child for child in classes if child.name == name), None)
    return node


@cache
def _parse_package(name):
    path = name.replace("android", "android-stubs", 1).replace(".", "/") + "/__init__.pyi"
    return ast.parse(distribution("chaquopy-stubs-android").locate_file(path).read_text())
