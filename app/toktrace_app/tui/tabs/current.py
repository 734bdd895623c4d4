"""Which module draws the open tab. Each is imported when it is first shown."""

from __future__ import annotations

from toktrace_app.session.state import Tab
from toktrace_app.tui.tabs.listing import Listing, TabColumn


def current_listing(column: TabColumn) -> Listing:
    if column.slot.model is None:
        return Listing()
    match column.state.tab:
        # Pasted ids went through no stage, so the tabs that follow a text show their reading.
        case Tab.WHY | Tab.PIPELINE | Tab.ROUND_TRIP if column.state.mode == "ids":
            from toktrace_app.tui.tabs.pasted_ids import listing
        case Tab.FINDINGS if column.state.mode == "dataset":
            from toktrace_app.tui.tabs.audit import findings_listing as listing
        case Tab.FIGURES if column.state.mode == "dataset":
            from toktrace_app.tui.tabs.audit import figures_listing as listing
        case Tab.WHY:
            from toktrace_app.tui.tabs.why import listing
        case Tab.PIPELINE:
            from toktrace_app.tui.tabs.pipeline import listing
        case Tab.ROUND_TRIP:
            from toktrace_app.tui.tabs.round_trip import listing
        case Tab.DIFF:
            from toktrace_app.tui.tabs.diff import listing
        case Tab.FINDINGS:
            from toktrace_app.tui.tabs.findings import listing
        case Tab.OPTIONS:
            from toktrace_app.tui.tabs.options import listing
        case Tab.VOCABULARY:
            from toktrace_app.tui.tabs.vocabulary import listing
        case Tab.FIGURES:
            from toktrace_app.tui.tabs.figures import listing
        case Tab.PAIR:
            from toktrace_app.tui.tabs.pair import listing
    return listing(column)
