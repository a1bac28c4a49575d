"""Prints what compiling the programs in compile_time/ and every example costs."""

import compile_cost
from settings import HERE, Settings, configured
from tables import Table, verdict


def report_compile_cost(settings: Settings) -> None:
    bench, examples = configured(settings.build.name), configured("examples")
    programs = [
        (HERE / "compile_time" / f"{name}.cpp", bench, target)
        for name, target in compile_cost.TARGETS.items()
    ]
    sources = sorted((HERE.parent / "examples").rglob("*.cpp"))
    # The starter is a project of its own, so this build has no command for it.
    sources = [source for source in sources if source.parent.name != "starter"]
    own, usual = compile_cost.PRETRAINED_TARGETS, compile_cost.EXAMPLE_TARGET
    programs += [(source, examples, own.get(source.stem, usual)) for source in sources]

    table = Table("compiling", "seconds", "target", "peak MB", "target", "", label_width=34)
    for source, build, target in programs:
        cost = compile_cost.measure(source, build)
        table.row(
            f"`{source.parent.name}/{source.name}`",
            f"{cost.seconds:.1f}",
            f"{target.seconds:.0f}",
            f"{cost.megabytes:,.0f}",
            f"{target.megabytes:,.0f}" if target.megabytes else "-",
            verdict(cost.is_within(target)),
        )
