from toktrace_app.terminal.lines import Line


def test_a_clipped_line_can_keep_one_run_in_view():
    def word(marked):
        line = Line()
        for index, letter in enumerate("abcdefghij"):
            line.add(letter, "linked" if index == marked else "")
        return line

    shown = [word(marked).clipped_to_show("linked", 6).plain for marked in (None, 1, 6, 9)]
    assert shown == ["abcde…", "abcde…", "…defg…", "…ghij"]
