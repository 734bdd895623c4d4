import subprocess

from toktrace.base.wording import shell_word


def test_bash_reads_the_text_back():
    texts = ["plain", "it's \\n", "<|user|>\n", "A:\xa0\n", "é\u200b'\\\x851", "$HOME `a`\t"]
    script = "printf '%s\\0' " + " ".join(map(shell_word, texts))
    assert subprocess.check_output(["bash", "-c", script]).decode().split("\0")[:-1] == texts
