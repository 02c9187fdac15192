"""The most that is read. Each limit is far above real use; `docs/data.md` lists them."""

from gullible.errors import GullibleError

MEBIBYTE = 2**20

FILE_BYTES = 8192 * MEBIBYTE  # a table that is read a row at a time
WHOLE_BYTES = 1024 * MEBIBYTE  # what is held at once: a JSON document, a workbook, an archive
ROW_CHARACTERS = 64_000_000
TEXT_CHARACTERS = 2_000_000
COMMENT_CHARACTERS = 100_000
COMMENTS = 100_000
NESTING = 200  # Reddit spends five levels on each reply to a reply
ARCHIVE_FILES = 500_000
EXPANSION = 200
FREE_EXPANSION = 64 * MEBIBYTE  # below this size, any ratio is harmless


def check(amount: int, limit: int, where: str, unit: str) -> None:
    if amount > limit:
        raise GullibleError(f"{where}: more than the limit of {limit:,} {unit}.")


def unpacked_limit(packed: int, ceiling: int) -> int:
    return min(ceiling, max(FREE_EXPANSION, EXPANSION * packed))


def check_nesting(value: object, where: str) -> None:
    level = [value]
    for _ in range(NESTING + 1):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
        if not level:
            return
    check(NESTING + 1, NESTING, where, "levels of nesting")
