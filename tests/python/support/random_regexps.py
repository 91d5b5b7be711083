"""Random regular expressions, most of them plain, and short texts that they often match."""

ATOMS = ["a", "b", "/", "ab", r"\.", "-", "]", ".", "[^/]", "[a-c]", "[^ab.]", r"[\d_-]", "[+-a]"]
ATOMS += [r"\d", r"\w", r"\s"]
RARE_ATOMS = [
    "é",
    r"\b",
    r"\D",
    "[]a]",
    "[[:alpha:]]",
    "a{01}",
    "b{,2}",
    "(?i:A)",
    "(?:ab)+",
    "a*?",
]
COUNTS = ["", "", "", "", "?", "*", "+", "{2}", "{0,2}", "{1,}"]


def random_regexp(rng, depth=2):
    def item():
        roll = rng.random()
        if roll < 0.02:
            return rng.choice(RARE_ATOMS)
        if roll < 0.07:
            return rng.choice("^$")
        if roll < 0.35 and depth:
            opening, inner = rng.choice(["(", "(", "(?:"]), random_regexp(rng, depth - 1)
            return f"{opening}{inner}){rng.choice(['', '', '?'])}"
        return rng.choice(ATOMS) + rng.choice(COUNTS)

    branches = rng.choice([1, 1, 1, 2, 3])
    return "|".join("".join(item() for _ in range(rng.randrange(5))) for _ in range(branches))


def random_subject(rng):
    return "".join(rng.choices("aaabbb//.1_- \né€", k=rng.randrange(14)))
