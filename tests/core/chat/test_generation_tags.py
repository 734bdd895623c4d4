import pytest

from tests.support.chats import TEMPLATES, by_transformers, model
from toktrace.chat import Prompt, has_generation_tags, render_chats
from toktrace.chat.generation_tags import with_generation_tags
from toktrace.chat.samples import varied_chats

SPACED = """
{# {% for x in y %} #}
  {%- for m in messages -%}  {{ '%}{% endfor %}' if false }}
    <|im_start|>{{ m.role }}
{{ m.content }}<|im_end|>
  {% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}
"""
REFUSED = {"all in a macro"}


def places(spans):
    return {at for span in spans for at in range(*span)}


@pytest.mark.parametrize("name", [*sorted(TEMPLATES.keys() - REFUSED), "spaced"])
def test_transformers_gives_the_same_text_and_our_masks(name):
    source = TEMPLATES.get(name, SPACED)
    pipeline = model(source, eos_token="<|im_end|>")
    result = with_generation_tags(pipeline)
    assert result.reason is None
    assert has_generation_tags(result.source)
    for prompt in render_chats(pipeline, list(varied_chats().values())):
        assert isinstance(prompt, Prompt)
        text, spans = by_transformers(result.source, prompt.chat)
        assert text == by_transformers(source, prompt.chat)[0]
        assert places(spans) == places(span.byte_span for span in prompt.mask.spans)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (
            TEMPLATES["plain"].replace(
                "{{ m.content }}", "{{ m.content }}{{ range(99999) | random }}"
            ),
            "other text",
        ),
        (TEMPLATES["all in a macro"], "no loop"),
        (TEMPLATES["plain"].replace("\n{% endfor", "{{ x }}{% break %}{% endfor"), "no loop"),
        ("{% generation %}{% endgeneration %}", "tags already"),
        ("{% if %}", "syntax error at line 1"),
    ],
)
def test_a_template_that_cannot_be_tagged_says_why(source, reason):
    result = with_generation_tags(model(source))
    assert result.source is None
    assert reason in result.reason


def test_a_tag_in_a_comment_is_no_tag():
    assert not has_generation_tags("{# add {% generation %} here #}")
