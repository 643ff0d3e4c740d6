"""Every colour that is drawn. Matplotlib is slow to import, so this module does without it."""

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN = "#0072b2", "#d55e00", "#009e73"
PURPLE, ORANGE, SKY_BLUE, BLACK = "#cc79a7", "#e69f00", "#56b4e9", "#222222"

#: For methods, poses and a face's candidates, in turn.
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY_BLUE, BLACK)
RIGHT, WRONG = BLUE, VERMILION

#: For a box on a photo: the green and the vermilion, dark enough to carry white text.
STATUS_COLOURS = {"match": "#00703c", "unknown": "#b35900"}

# Matplotlib's colour maps, by name.
RIGHT_SHADES, WRONG_SHADES, WEIGHT_SHADES = "Blues", "Reds", "inferno"
