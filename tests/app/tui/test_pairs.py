from tests.support.driving import running


async def test_a_second_text_a_limit_and_the_next_window():
    async with running("wordpiece", text="what", size=(100, 40)) as user:
        await user.press("ctrl+t")
        await user.paste("the way is not the time")
        assert "Second text" in user.screen
        assert "Window 1 of 1 · 10 tokens" in user.screen
        await user.press("escape", "w")
        await user.choose("max")
        await user.choose("8")
        assert "[CLS]│what│[SEP]│the│way│is│not│[SEP]" in user.screen
        assert "✂ 2 after    ·the·time" in user.screen
        await user.press(">")
        assert "[CLS]│what│[SEP]│the│time│[SEP]" in user.screen
        await user.press("p")
        assert user.text == "what"
