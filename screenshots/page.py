"""Take the pictures of the served page: `python -m screenshots.page`. It needs the Noto fonts."""

from pathlib import Path

from tests.support.browser import opened

FOLDER = Path(__file__).parent
WIDTH = 1180


def take(page, name):
    page.wait_for_function(
        "() => document.querySelectorAll('.verdict:not(.stale)').length == 2"
        " && !document.querySelector('[aria-busy=true]')"
    )
    page.wait_for_timeout(1500)  # The marks come last.
    bottom = page.locator("#depth").bounding_box()
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": bottom["y"] + bottom["height"] + 20}
    page.screenshot(path=FOLDER / name, clip=clip, full_page=True)


def main():
    with opened(viewport={"width": WIDTH, "height": 1200}) as page:
        page.locator(".strip .k", has_text="ken").first.dblclick()
        page.mouse.move(0, 0)
        take(page, "page.png")
    with opened(viewport={"width": WIDTH, "height": 1200}, color_scheme="dark") as page:
        page.get_by_text("Five scripts").click()
        page.get_by_label("Dismiss").click()
        take(page, "page-scripts.png")


if __name__ == "__main__":
    main()
