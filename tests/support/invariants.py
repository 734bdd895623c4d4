"""What must hold for any pipeline and text, whatever its engine."""

from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.trace import PipelineTrace


def assert_consistent(pipeline, text, parse_special=True):
    """Spans are in range and in order; traced, untraced and cached results are equal."""
    tokens = pipeline.tokenize(text, EncodeFlags(False, parse_special))
    assert tokens.ids == pipeline.encode(text, EncodeFlags(False, parse_special))
    assert tokens == pipeline.tokenize(text, EncodeFlags(False, parse_special))
    assert all(0 <= start <= end <= len(text.encode()) for start, end in tokens.byte_spans)
    if pipeline.layout(False) != [None]:
        return
    tracing = PipelineTrace(pipeline, text, EncodeFlags(False, parse_special))
    assert [token for word in tracing.words for token in word.tokens] == list(tokens)
    for stage in tracing.stages:
        assert all(
            0 <= c.byte_span[0] <= c.byte_span[1] <= len(text.encode()) for c in stage.changes
        )


def assert_tiles(tokens, text):
    position = 0
    for start, end in filter(None, tokens.byte_spans):
        assert start == position
        position = end
    assert position == len(text.encode())
