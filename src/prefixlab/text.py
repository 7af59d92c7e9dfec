"""Show money and other people's text the same way everywhere."""


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    size = round(abs(amount), 9) * (1 + 1e-12)  # so that a half rounds up, however it was summed
    return "-" * (amount < 0) + (f"${size:,.4f}" if 0 < size < 0.995 else f"${size:,.2f}")


def printable(text: str) -> str:
    """Spell out control and invisible characters, so that none can act on a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def encodable(text: str) -> str:
    """Half an emoji (a lone surrogate) is not valid UTF-8, so a tokenizer or widget would raise."""
    return text.encode("utf-8", "replace").decode()
