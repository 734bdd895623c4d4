import random

from toktrace_app.session import buffer as moves
from toktrace_app.session.buffer import MAX_UNDO_STEPS, Buffer

AWKWARD = "a\r\nb\rc\x00d\u2028e\x1b[31m\x85\x0b\x0c\x1cé🤗"


def typed(buffer, text):
    for char in text:
        buffer = buffer.insert(char, typed=True)
    return buffer


def test_keeps_the_text_byte_for_byte():
    assert typed(Buffer(), AWKWARD).text == Buffer.of(AWKWARD).text == AWKWARD


def test_a_typed_word_is_one_undo_step():
    buffer = typed(Buffer(), "one two")
    assert buffer.undo().text == "one"
    assert buffer.undo().undo().redo().redo().text == "one two"


def test_undo_is_bounded():
    buffer = typed(Buffer(), " " * (MAX_UNDO_STEPS + 20))
    assert len(buffer.undo_steps) == MAX_UNDO_STEPS


def test_word_motion():
    data = "héllo,  wörld_1 x".encode()
    assert [moves.next_word(data, start) for start in (0, 6, 7)] == [6, 7, 17]
    assert moves.previous_word(data, 17) == 9


def test_random_edits_can_all_be_undone_and_redone():
    rng = random.Random(1)
    buffer = Buffer.of(AWKWARD)
    for _ in range(300):
        size = len(buffer.data) + 1
        if rng.random() < 0.4:
            buffer = buffer.move(rng.randrange(size), extend=rng.random() < 0.3)
        if rng.random() < 0.2:
            buffer = buffer.delete_to(moves.previous_char(buffer.data, buffer.caret))
        else:
            buffer = buffer.insert(rng.choice(AWKWARD), typed=True)
        assert buffer.char_count == len(buffer.text)
    final = buffer.text
    while buffer.undo_steps:
        buffer = buffer.undo()
    assert buffer.text == AWKWARD
    while buffer.redo_steps:
        buffer = buffer.redo()
    assert buffer.text == final
