"""What `import` says of each table."""

from collections.abc import Iterator, Mapping

from ladder.importing.importer import ImportedTable
from ladder.support.errors import some_of

MOST_NAMED = 50


def table_lines(table: ImportedTable, disagreements: Mapping[str, int]) -> Iterator[str]:
    paths = some_of([str(sheet.path) for sheet in table.sheets])
    yield f"{paths}: {table.rows.height:,} {table.name}, {table.added.new:,} new"
    for sheet in table.sheets:
        for note in sheet.notes:
            yield f"  {sheet.path.name}: {note}"
    for kind, count in disagreements.items():
        yield f"  Warning: {kind}: {count:,}"
    if table.added.changed:
        yield f"  Warning: rows that change a stored value, and so are known only from now: {table.added.changed:,}"
    if table.set_aside:
        yield f"  Warning: set aside {len(table.set_aside):,}. To store them anyway, import again with --insist."
        for row in table.set_aside[:MOST_NAMED]:
            yield f"    {row}"
        if len(table.set_aside) > MOST_NAMED:
            yield f"    and {len(table.set_aside) - MOST_NAMED:,} more"
