"""`diff` with a server, a command or pasted ids on one side, or on both."""

from __future__ import annotations

from dataclasses import replace

from toktrace import TokenizerError
from toktrace.report.wording import model_letter
from toktrace_app.cli.inputs import Input
from toktrace_app.cli.models import ModelFlags
from toktrace_app.cli.output import Output, orderly_exit


def diff_black_box(
    names: tuple[str, str], input_: Input, flags: ModelFlags, output: Output, *, as_json: bool
) -> int:
    from toktrace.report.black_box import black_box_report
    from toktrace.services.black_boxes import Side, compare_sides, is_black_box

    text, sides = input_.given(), list[Side](names)
    models = [index for index, name in enumerate(names) if not is_black_box(name)]
    flags.check_targets(len(names))
    own = for_models(flags, models)
    for index in models:
        sides[index] = own.load_one(names[index])
    with orderly_exit():
        found = compare_sides(sides[0], sides[1], text, flags.encode, is_chat=input_.chat)
    if as_json:
        output.json(found.to_dict())
    else:
        output.report(black_box_report(found))
    return 0 if found.same else 1


def for_models(flags: ModelFlags, models: list[int]) -> ModelFlags:
    """The flags for the sides at these indexes alone. One that names a black box is an error."""
    targets = [each.target for each in flags.settings] + [target for target, _ in flags.presets]
    for target in targets + ([None] if flags.pattern is not None else []):
        if target not in models and (target is not None or not models):
            which = "a black box" if target is None else f"{model_letter(target)}, a black box"
            raise TokenizerError(f"--set, --preset and --pattern cannot change {which}")
    moved: dict[int | None, int] = {index: place for place, index in enumerate(models)}
    settings = tuple(each._replace(target=moved.get(each.target)) for each in flags.settings)
    presets = tuple((moved.get(target), name) for target, name in flags.presets)
    return replace(flags, settings=settings, presets=presets)
