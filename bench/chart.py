"""Draws throughput against the share of bad rows, as SVG."""

import math

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 760, 360, 56, 250, 52, 52
COLOURS = ["#0b62d6", "#c2410c"]


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{words}</text>'


def draw(shares: list[float], series: list[tuple[str, list[float], str, float]]) -> str:
    """Each series has a label and its rows a second at each share, then a peer's label and its one figure."""
    step = 250_000
    steps = math.ceil(max(max(*rates, peer) for _, rates, _, peer in series) / step)
    xs = [LEFT + (WIDTH - LEFT - RIGHT) * at / (len(shares) - 1) for at in range(len(shares))]

    def y_of(rate: float) -> float:
        return HEIGHT - BOTTOM - (HEIGHT - TOP - BOTTOM) * rate / (steps * step)

    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" '
            'font-size="13" fill="#333">'
        ),
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(LEFT, 26, "Million rows a second into PostgreSQL", 'font-size="16" font-weight="bold"'),
        text((xs[0] + xs[-1]) / 2, HEIGHT - 10, "share of bad rows", 'text-anchor="middle"'),
        *(text(x, HEIGHT - BOTTOM + 20, f"{s:g}%", 'text-anchor="middle"') for x, s in zip(xs, shares, strict=True)),
    ]
    for rate in range(0, steps * step + 1, step):
        parts.append(f'<path d="M{xs[0]} {y_of(rate):.0f}H{xs[-1]}" stroke="#e3e3e3"/>')
        parts.append(text(LEFT - 10, y_of(rate) + 4, f"{rate / 1e6:.2f}", 'text-anchor="end"'))
    labels = []
    for (label, rates, peer_label, peer), colour in zip(series, COLOURS, strict=True):
        points = " ".join(f"{x:.0f},{y_of(rate):.0f}" for x, rate in zip(xs, rates, strict=True))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="3"/>')
        parts.append(f'<path d="M{xs[0]} {y_of(peer):.0f}H{xs[-1]}" stroke="{colour}" stroke-dasharray="5 5"/>')
        labels += [(y_of(rates[-1]), label, colour), (y_of(peer), peer_label, colour)]
    free_from = 0.0
    for y, label, colour in sorted(labels):
        parts.append(text(xs[-1] + 10, max(y, free_from) + 4, label, f'fill="{colour}"'))
        free_from = max(y, free_from) + 16
    return "\n".join([*parts, "</svg>\n"])
