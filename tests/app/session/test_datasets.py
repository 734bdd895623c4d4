"""A dataset in a session: the rows are the audit's, and no result outlasts its inputs."""

import json
import random
import threading
from dataclasses import replace
from functools import partial

import pytest

import toktrace
from tests.support.sessions import CHATML, CHATS, replacing, settle, started
from toktrace import TokenizerError
from toktrace.report.blocks import plain
from toktrace.services import open_datasets
from toktrace.services.audit import Audit, LabelOptions, open_dataset
from toktrace.services.basics import checkpoint
from toktrace.services.dataset_rows import Mask
from toktrace.services.training import Training
from toktrace_app.session import audits, datasets, exports, models, modes, selection, tabs
from toktrace_app.session.access import Access
from toktrace_app.session.autosave import stored_session
from toktrace_app.session.dataset_watcher import DatasetWatcher
from toktrace_app.session.launch import BrowserPolicy, DatasetSpec
from toktrace_app.session.notices import Notice
from toktrace_app.session.state import Tab
from toktrace_app.session.storage import StoredSession

NEXT = partial(datasets.step_flagged, is_forwards=True)
PREVIOUS = partial(datasets.step_flagged, is_forwards=False)


def chat(answer, question="Is it far?"):
    turns = {"user": question, "assistant": answer}
    return {"messages": [{"role": role, "content": text} for role, text in turns.items()]}


def written(path, *rows):
    path.write_text("".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in rows))
    return path


def opened(path=CHATS, *names, stored=None, **training):
    spec = DatasetSpec(str(path), None, Training(**training))
    return started(*(names or ["byte-bpe"]), dataset=spec, stored=stored)


def row(number):
    return partial(datasets.go_to_row, number=number)


def masks(slot):
    return [slot.row.masked(position) for position in range(slot.token_count)]


def selected(state, slot=None):
    slot = slot or state.slot
    return slot.row.masked(
        slot.row.first_position(slot.window) + selection.token_index(state, slot)
    )


def found(state):
    return audits.findings(state, state.slot)


@pytest.mark.parametrize("training", [{}, {"max_length": 40}, {"trainer": "trl", "max_length": 30}])
def test_each_model_shows_the_ids_and_labels_of_its_own_audit(training):
    training = {**training, "chat_template": CHATML}
    store = opened(CHATS, "byte-bpe", "split-sequence", **training)
    printed = [
        "".join(Audit(s.live.pipeline, open_dataset(CHATS), LabelOptions(**training)).label_lines())
        for s in store.state.slots
    ]
    assert printed[0] != printed[1]
    for slot_index, lines in enumerate(printed):
        for expected in map(json.loads, lines.splitlines()):
            slot = settle(store, row(expected["row"])).slots[slot_index]
            assert slot.row.summary.endswith("dropped") == expected["dropped"]
            kept = [token for token in masks(slot) if token.mask is not Mask.CUT]
            assert [slot.window.ids[token.position] for token in kept] == expected["input_ids"]
            assert [token.label for token in kept] == expected["labels"]
            assert [t.mask is Mask.MASKED for t in kept] == [x == -100 for x in expected["labels"]]


def test_stepping_visits_the_flagged_rows_with_the_selection_on_each_fault():
    store = opened(max_length=128)
    visited = []
    for _ in found(store.state).flagged:
        state = settle(store, NEXT)
        visited.append((state.dataset.row_number, selected(state).finding.code))
    codes = ["empty-answer", "answer-cut", "control-in-message", "unknown-role"]
    assert visited == list(zip([5, 7, 9, 12], codes, strict=True))
    assert settle(store, NEXT).notices[-1].text == "No later row is flagged."
    state = settle(store, PREVIOUS, PREVIOUS)
    assert (state.dataset.row_number, selected(state).position) == (7, 128)


def test_a_chosen_finding_is_stepped_through_past_a_thousand_rows(tmp_path):
    rows = [{"input_ids": [5, 99999 if n % 2 else 6, 2], "labels": [-100] * 3} for n in range(2400)]
    store = opened(written(tmp_path / "ids.jsonl", *rows))
    state = settle(store, partial(datasets.choose_finding, key=("id-out-of-range", 2)))
    assert state.dataset.row_number == 2 and selected(state).position == 1
    assert settle(store, row(2300), NEXT).dataset.row_number == 2302
    assert settle(store, row(9999)).dataset.row_number == 2400


@pytest.mark.parametrize(
    "change",
    [
        partial(datasets.set_training, max_length=20),
        partial(datasets.set_training, train_on="all"),
        partial(models.toggle_flag, name="parse_special"),
        lambda state: models.set_options(
            state, state.slot.key, {"pre_tokenizer.add_prefix_space": True}
        ),
    ],
)
def test_a_change_drops_the_findings_and_the_row_at_once(change):
    store = opened()
    before = found(store.state), store.state.slot.window.ids, masks(store.state.slot)
    store.change(change)
    assert found(store.state) is None and store.state.slot.window is None
    state = settle(store)
    assert not found(state).audit.is_partial and found(state) is not before[0]
    assert (state.slot.window.ids, masks(state.slot)) != before[1:]


def test_options_that_do_not_fit_are_explained_and_can_be_completed():
    store = opened(trainer="unsloth", response_marker="<|im_start|>assistant\n")
    assert "both" in store.state.slot.problem.text and found(store.state) is None
    state = settle(store, partial(datasets.set_training, instruction_marker="<|im_start|>user\n"))
    assert state.slot.problem is None and selected(state).mask is Mask.TRAINED


def test_a_stopped_audit_keeps_its_findings_as_partial_and_can_start_again(tmp_path, monkeypatch):
    may_end, run = threading.Event(), open_datasets.Auditor.run

    def run_slowly(auditor, report):
        def wait(progress):
            report(progress)
            while progress.so_far.flagged and not may_end.wait(0.005):
                checkpoint()

        return run(auditor, wait)

    monkeypatch.setattr(open_datasets, "_PROGRESS_SECONDS", 0)
    monkeypatch.setattr(open_datasets, "_WORK_PER_INTERIM_RESULT", 0)
    monkeypatch.setattr(open_datasets.Auditor, "run", run_slowly)
    path = written(tmp_path / "many.jsonl", {"text": "a"}, "{", *[{"text": "the cat"}] * 2000)
    store, spec = started("byte-bpe"), DatasetSpec(str(path))
    store.change(partial(datasets.show, spec=spec, data=Access().open_dataset(spec)))
    while not (found(store.state) and found(store.state).flagged):
        store.wait_for_posted()
    state = settle(store, datasets.toggle_audit, NEXT, NEXT)
    assert audits.is_stopped(state, state.slot) and found(state).audit.is_partial
    assert state.dataset.row_number == 2 and "audited so far" in state.notices[-1].text
    assert audits.row_count(state) is None and "html" not in exports.available(state)
    may_end.set()
    state = settle(store, datasets.toggle_audit)
    assert audits.row_count(state) == 2002 and "html" in exports.available(state)


def test_a_file_that_changes_is_audited_again(tmp_path):
    path = written(tmp_path / "train.jsonl", chat("Yes."))
    store = opened(path)
    watcher, before = DatasetWatcher(store), found(store.state)
    watcher.check()
    assert found(settle(store)) is before and not before.flagged
    written(path, chat("Yes."), chat(""))
    watcher.check()
    assert found(settle(store)).flagged == [2]
    path.unlink()
    watcher.check()
    assert found(settle(store)) is None and "train.jsonl" in store.state.slot.problem.text
    written(path, chat(""))
    watcher.check()
    assert found(settle(store)).flagged == [1]


def test_a_pair_opens_on_the_side_at_fault_and_a_bad_row_says_why(tmp_path):
    pair = {"prompt": "Is it far?", "chosen": " No.", "rejected": " It is a very long way away."}
    store = opened(written(tmp_path / "pairs.jsonl", pair, "{oops"), max_length=12)
    assert store.state.slot.row.side_name == "rejected" and selected(store.state).mask is Mask.CUT
    assert settle(store, datasets.switch_side).slot.data.startswith(b"Is it far? No.")
    slot = settle(store, NEXT).slot
    assert slot.window is None and "JSON" in slot.problem.text


@pytest.mark.parametrize("name", ["byte-bpe", "sp-bpe", "sp-unigram", "wordpiece"])
def test_why_explains_every_token_of_ready_ids(name, tmp_path):
    ids = list(
        toktrace.load(f"sample:{name}").encode("the tokens of a café " * 150, add_special=False)
    )
    store = opened(written(tmp_path / "ids.jsonl", {"input_ids": ids}), name)
    state = settle(store, partial(tabs.show, tab=Tab.WHY))
    assert state.slot.encoding.tokens().ids == ids and state.slot.encoding.caveat is None
    for move in (
        selection.go_to_first,
        partial(selection.step_token, steps=3),
        selection.go_to_last,
    ):
        state = settle(store, move)
        assert "→" in plain(state.outcome(tabs.why(state, state.slot)).head[0].text)
    assert selected(state).position == len(ids) - 1


@pytest.mark.parametrize("seed", range(4))
def test_any_ready_ids_can_be_walked_and_asked_about(seed, tmp_path):
    rng = random.Random(seed)
    ids = [rng.choice([-100, 0, 2, 99999, *rng.sample(range(900), 6)]) for _ in range(60)]
    store = opened(written(tmp_path / "ids.jsonl", {"input_ids": ids, "labels": ids[1:]}))
    state = settle(store, selection.go_to_first)
    assert state.slot.window.ids == ids and "would not give" in state.slot.encoding.caveat
    for position in range(len(ids)):
        state = settle(store, partial(tabs.show, tab=rng.choice(list(Tab)[:3])))
        assert selected(state).position == position
        assert not [each for each in state.results.values() if isinstance(each, Notice)]
        settle(store, partial(selection.step_token, steps=1))


def test_the_users_texts_are_kept_and_a_row_is_never_edited():
    stored = StoredSession(texts={"text": "mine", "chat": "[]"}, mode="chat")
    store = opened(stored=stored)
    kept = stored_session(settle(store, NEXT))
    assert (kept.texts, kept.mode, kept.previous_text) == (stored.texts, "chat", None)
    state = settle(store, selection.editing(lambda buffer: buffer.insert("x")))
    assert (state.mode, state.buffer.text) == ("chat", "x[]")
    state = settle(store, modes.switch_to_next)
    assert (state.mode, state.dataset.row_number) == ("dataset", 5)
    state = settle(store, datasets.edit_row_text)
    assert state.buffer.text.startswith("<|im_start|>") and state.previous_text == "mine"
    state = settle(store, replacing("mine"), datasets.show_again, datasets.close)
    assert (state.mode, state.buffer.text, state.dataset) == ("text", "mine", None)


def test_no_export_writes_over_a_shard(tmp_path):
    shard = written(tmp_path / "part-1.jsonl", chat("Yes."))
    with pytest.raises(TokenizerError, match="open dataset"):
        exports.writable_path(opened(tmp_path).state, str(shard))


def test_a_browser_opens_only_what_is_shared_or_was_named_at_the_start(tmp_path):
    secret, root = written(tmp_path / "secret.jsonl", chat("No.")), tmp_path / "shared"
    for folder in ("plain", "linked", "saved"):
        (root / folder).mkdir(parents=True)
        written(root / folder / "train.jsonl", chat("Yes."))
    (root / "linked" / "more.jsonl").symlink_to(secret)
    written(root / "saved" / "state.json", {"_data_files": [{"filename": "../../secret.jsonl"}]})
    access = Access(BrowserPolicy(root))
    assert access.open_dataset(DatasetSpec("plain")).shape == "messages"
    for name in (str(secret), "../secret.jsonl", "linked", "linked/more.jsonl", "saved", "."):
        with pytest.raises(TokenizerError, match="outside the shared folder"):
            access.open_dataset(DatasetSpec(name))
    with pytest.raises(TokenizerError, match="outside the shared folder"):
        access.read_template(str(secret))
    with pytest.raises(TokenizerError, match="no files are shared"):
        Access(BrowserPolicy()).open_dataset(DatasetSpec(str(secret)))
    assert replace(access, dataset_at_start=str(secret)).open_dataset(DatasetSpec(str(secret)))


def test_a_special_id_that_decodes_as_nothing_is_no_stray(tmp_path):
    model = toktrace.load("sample:sp-bpe")
    ids = [1, *model.encode("the cat", add_special=False), 2]
    store = opened(written(tmp_path / "ids.jsonl", {"input_ids": ids}), "sp-bpe")
    state = settle(store, partial(tabs.show, tab=Tab.WHY), selection.go_to_first)
    assert state.slot.data == b"the cat" and state.slot.encoding.caveat is None
    assert "special" in plain(state.outcome(tabs.why(state, state.slot)).head[0].text)
