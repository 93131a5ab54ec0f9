"""Keeps one workbook up to date in a Drive folder."""

import re
from pathlib import Path

from viewvault.errors import InputError, ViewvaultError
from viewvault.services.drive import FOLDER, Drive
from viewvault.services.transport import ApiError

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_FOLDER_ID = re.compile(r"(?:https://\S+/folders/)?([\w-]+)/?(?:\?\S*)?")


def upload(workbook: Path, folder_id: str) -> str:
    """Replace the newest workbook of this name, or add the first. Return its address."""
    if not (given := _FOLDER_ID.fullmatch(folder_id.strip())):
        raise InputError(f"{folder_id!r} is not a Drive folder's id. Copy the end of its address.")
    drive, content = Drive(write=True), workbook.read_bytes()
    try:
        folder = drive.get(given[1])
        if folder.mime_type != FOLDER or folder.trashed:
            what = "in the trash" if folder.trashed else "a file"
            raise InputError(f"{folder.name!r} is {what}. Give --drive-folder a folder's id.")
        earlier = [
            file
            for file in drive.children(folder, workbook.name)
            if (file.name, file.mime_type) == (workbook.name, XLSX)  # Drive's search ignores case
        ]
        if not earlier:
            return drive.create(folder, workbook.name, content, XLSX).url
        return drive.replace(max(earlier, key=lambda file: (file.modified, file.id)), content).url
    except ApiError as error:
        raise ViewvaultError(f"Could not upload {workbook} to Drive: {error}") from None
