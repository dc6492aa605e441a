"""The optional `MANIFEST.csv` of a directory, whose `scene` column groups the scores."""

import sys
from pathlib import Path

from jamedge.core.errors import InputError
from jamedge_export.datasets.file_table import read_file_table

_SCENE_PREFIXES = {
    "static": ("static",),
    "moving": ("moving", "driving", "walking", "boat", "on body"),
    "obstructed or urban": ("obstructed", "urban", "labelled mix"),
    "restarts": ("restarts",),
}


def read_scenes(manifest_path: Path) -> dict[str, str]:
    """Return the scene category of each recording that has one, by relative path.

    A data set may use this file name for another table, and scenes do not affect the model or
    the total scores. An invalid manifest is therefore ignored, with a warning on standard error.
    """
    if not manifest_path.is_file():
        return {}
    try:
        table, file_names = read_file_table(manifest_path, "path", ("path", "scene"), aliases={})
        descriptions = table.get_texts("scene")
    except InputError as error:
        print(f"ignored {manifest_path}: {error}", file=sys.stderr)
        return {}
    return {
        file_name: scene
        for file_name, description in zip(file_names, descriptions, strict=True)
        for scene, prefixes in _SCENE_PREFIXES.items()
        if file_name and description.lower().startswith(prefixes)
    }
