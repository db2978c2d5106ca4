"""An English-like vocabulary: real words first, then invented ones, longer as they get rarer."""

from math import log10
from random import Random

SIZE = 50_000

COMMONEST = """
the of and to a in is you that it for on we with this be are as can have at will your or from not by an if
customer they but all our one meeting more about which there invoice when was what would so holiday each their
new has up time do than then them these should could also out any some next into first week plan team make
need before after use work order send other only over may how month here just like two now see account day
last year report price draft please follow review note list call keep change help back because between where
those most such through still same both while does been were had its who why well much many good best short
clear project budget email contract update question answer number client product service payment delivery
schedule summary support manager office supplier quarter record request result reason option detail example
include provide suggest confirm explain compare prepare approve discuss arrange receive continue consider
important available possible different current general several another already usually instead however
during without within against around under since until again early later today tomorrow morning business
company people person place point part group level value total cost rate sales stock policy process problem
system training message letter agenda deadline proposal estimate discount balance partner market quality
information experience performance department agreement decision document language interest strategy
""".split()  # noqa: SIM905

# A piece that is repeated is drawn that much more often.
_ONSETS = (
    "b b c c c d d d f f g g h h j k l l l m m m n n p p p r r r s s s t t t t v v w y z "
    "bl br ch ch cl cr dr fl fr gl gr ph pl pr pr qu sc sh sl sp st st str sw th th tr tr wh"
)
_VOWELS = "a a a a a a e e e e e e e e i i i i i i o o o o o u u u y ai au ea ea ee ia ie io oa oi oo ou ou"
_CODAS = (
    "b c ck ct d d ff g ght l l ll ld m m mp n n n n nc nd nd ng nt nt p r r r r rd rm rs rt s s ss st t t x"
)
_PREFIXES = (
    "a ab ac ad al an ap ar as at com con con de de dis em en es ex im in in ob op or pre pro re re un"
)
_SUFFIXES = (
    "s s s s e e e ed ed ed ing ing ing er er es ly y al ion tion ment ness able ive ity ous ate ent ance"
)


def vocabulary(rng: Random) -> list[str]:
    """Commonest first."""
    onsets, vowels, codas, prefixes, suffixes = (
        pieces.split() for pieces in (_ONSETS, _VOWELS, _CODAS, _PREFIXES, _SUFFIXES)
    )

    def sometimes(chance: float, pieces: list[str]) -> str:
        return rng.choice(pieces) if rng.random() < chance else ""

    words = dict.fromkeys(COMMONEST)
    while len(words) < SIZE:
        stem_length = rng.gauss(0.75 * log10(len(words)), 1.5)
        word = sometimes(0.25, prefixes) + rng.choice(onsets) + rng.choice(vowels)
        while len(word) + 1 < stem_length:
            word += sometimes(0.3, codas) + rng.choice(onsets) + rng.choice(vowels)
        words[word + rng.choice(codas) + sometimes(0.55, suffixes)] = None
    return list(words)
