"""Choose fonts that can draw Chinese, Japanese and Korean text."""

import unicodedata

from rocsweep._base.errors import warn

# Simplified Chinese faces come first. Before 3.11, matplotlib lists only Noto's Japanese one.
_CJK_FAMILIES = (
    "Noto Sans CJK SC",
    "Noto Sans SC",
    "Source Han Sans SC",
    "Source Han Sans CN",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Heiti SC",
    "Heiti TC",
    "STHeiti",
    "SimHei",
    "Noto Serif CJK SC",
    "Noto Serif CJK JP",
    "SimSun",
    "Droid Sans Fallback",
    "Arial Unicode MS",
    "Apple SD Gothic Neo",
    "Malgun Gothic",
)
_NO_FONT = (
    "No installed font can draw this chart's Chinese, Japanese or Korean text, so it will show as"
    " boxes. Install Noto Sans CJK: `apt-get install fonts-noto-cjk` on Debian and Ubuntu,"
    " `dnf install google-noto-sans-cjk-fonts` on Fedora, or https://notofonts.github.io elsewhere."
)


def families_for(text: str) -> list[str]:
    """The user's font families, followed by the CJK ones that `text` needs."""
    from matplotlib import rcParams

    families = list(rcParams["font.family"])
    wanted = {ord(char) for char in set(text) if _is_cjk(char)}
    for family in families:
        wanted = _not_in(family, wanted)
    for listed in (_known_families, _newly_installed_families):
        for family in listed() if wanted else ():
            if len(left := _not_in(family, wanted)) < len(wanted):
                families.append(family)
                wanted = left
    if wanted:
        warn(_NO_FONT)
    return families


def _is_cjk(char: str) -> bool:
    """Emoji are wide too, but no CJK font has them."""
    return unicodedata.east_asian_width(char) in "WF" and unicodedata.category(char)[0] != "S"


def _not_in(family: str, characters: set[int]) -> set[int]:
    from matplotlib import font_manager

    if not characters:
        return characters
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    font = font_manager.get_font(path)
    return {code for code in characters if not font.get_char_index(code)}


def _known_families() -> list[str]:
    from matplotlib.font_manager import fontManager

    names = {entry.name for entry in fontManager.ttflist}
    return [family for family in _CJK_FAMILIES if family in names]


def _newly_installed_families() -> list[str]:
    """matplotlib caches its list of fonts for good, and so misses one installed on our advice."""
    from matplotlib.font_manager import findSystemFonts, fontManager

    for path in set(findSystemFonts()) - {entry.fname for entry in fontManager.ttflist}:
        try:
            fontManager.addfont(path)
        except OSError, RuntimeError:
            continue  # matplotlib leaves out bitmap and damaged fonts too.
    return _known_families()
