"""Whose a scan is, when only its path can say."""

from collections.abc import Container

from apps.triage.science.manifest import casualty_from_path


def owner_by_path(path: str, root: str, listed: Container[str], *, alone: bool) -> str | None:
    """Its folder, else its name up to the last underscore, unless the rest of the path or the manifest knows better.

    `root` is the folder that was stripped from the path. `alone` says that all files under it are named alike.
    """
    tag = casualty_from_path(path)
    if tag in listed:
        return tag
    *folders, name = path.split("/")
    by_name = casualty_from_path(name)
    if by_name in folders:
        return by_name
    known = {part for part in (root, *folders, by_name) if part in listed}
    if len(known) == 1:
        return known.pop()
    # One person's folder, sent by itself, has lost its name as the common root: A17/scan_01.DSC is not from "scan".
    if root and alone and not folders and (not tag or (_has_digit(root) and not _has_digit(tag))):
        return root.strip()
    return tag


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
