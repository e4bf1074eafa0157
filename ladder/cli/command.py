"""What every command does with its options."""

from typing import Any

from typer.core import TyperCommand

from ladder.support.errors import InputError


class StrictCommand(TyperCommand):
    """Refuses an option that takes one value and is given twice. Typer would keep the last, in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise InputError(f"{option.opts[0]} is given more than once, and can take only one value.")
        return super().parse_args(ctx, args)
