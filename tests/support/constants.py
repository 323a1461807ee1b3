"""Paths and dialogue that several test modules use."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
PROGRAM = Path(sys.executable).with_name("funnyscenes-edge")
AWKWARD_NAME = "-b & 50% <img src=x onerror=alert(1)> Zoë's 笑.mkv"
CUTS = 100, 300, 650, 900
MARKUP = "=1+1 &lt;/script&gt;&lt;script&gt;alert`2`&lt;/script&gt; you idiot!"
ANOTHER_SKETCH = (
    "Why are you wearing my wedding dress?",
    "Because my tuxedo is at the cleaners, obviously.",
    "You're getting cheese on it!",
    "Oh, relax, it's a white cheese.",
    "My mother is going to be here in ten minutes!",
    "Great, she can zip me up.",
    "Oh my God, I married an idiot.",
    "Not yet you didn't, I've got the dress.",
    "Take it off right now!",
)
