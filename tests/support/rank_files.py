"""Small vocabularies for tiktoken and tekken."""

import base64


def random_tokens(rng, texts):
    """The 256 bytes, then stretches of the texts in any order, so that some are unreachable."""
    stretches = [
        data[start : start + length]
        for data in map(str.encode, texts)
        for start in range(len(data))
        for length in (2, 3, 4, 7)
        if rng.random() < 1 / length
    ]
    rng.shuffle(stretches)
    return list(dict.fromkeys([*(bytes([byte]) for byte in range(256)), *stretches]))


def rank_lines(tokens):
    return b"".join(b"%s %d\n" % (base64.b64encode(each), i) for i, each in enumerate(tokens))
