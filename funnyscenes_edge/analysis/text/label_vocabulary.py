"""The vocabulary of subtitle sound labels.

Each pattern lists alternatives, separated by whitespace, that must match a whole word as
`split_words` normalizes it. The order is English, Russian, French, Spanish, Portuguese, Italian
and German.
"""

import re
from enum import Flag, auto
from functools import lru_cache


class Tag(Flag):
    """The roles that a word can have in a label."""

    LAUGH = auto()
    LAUGHTER_NOUN = auto()
    """Without a subject, this is how talks and stand-up caption their audience."""
    SOB = auto()
    CRY = auto()
    WHIMPER = auto()
    TEARS = auto()
    SCREAM = auto()
    SHRIEK = auto()
    MOAN = auto()
    SHOUT = auto()
    """Distress only with `PAIN` or `FEAR`."""
    BRIEF_SOUND = auto()
    CHEER = auto()

    PERSON = auto()
    AUDIENCE = auto()
    CROWD = auto()
    NON_HUMAN = auto()
    DIEGETIC = auto()
    """The sound is part of the scene, so it is not the title's audience."""

    PAIN = auto()
    FEAR = auto()
    JOY = auto()
    """A noun that may also be a name, so it counts only after `CAUSE`."""
    HARMLESS = auto()
    JOYLESS = auto()
    INTENSE = auto()
    FAINT = auto()
    ENDING = auto()
    NEUTRAL = auto()

    CAUSE = auto()
    PREPOSITION = auto()
    SEQUENCE = auto()
    DIALOGUE = auto()
    """A first- or second-person pronoun: the brackets hold lyrics or an aside."""


CLAUSE_SEPARATOR = re.compile(
    r"[,;.&/]|\s-+\s|\b(?:and|while|as|amid|but|и|et|y|e|und)\b|(?=\bthen\b)"
)

_PATTERNS = {
    Tag.LAUGH: r"""
        (laugh|guffaw|snicker|snigger|titter)(s|ed|ing)? (giggl|chuck[li]|chortl)(e|es|ed|ing)
        laughter
        смех(а|е|у|ом)? смеш(ок|ки) (за|рас|по)?сме(ется|ются|ясь|ялся|ялась|ялись) посмеива\w+
        (за)?хохо[тч]\w* хихик\w+ rires? rit rient rigolent rigole ris[ao]s? r[ií]en? riendo
        carcajadas? risadas? rindo risat\w+ ridono gelächter lach(en|t|end) kicher(n|t)
    """,
    Tag.LAUGHTER_NOUN: "laughter смех хохот rires risas risos risadas risate gelächter lachen",
    Tag.SOB: r"""
        sob(s|bed|bing)? (weep|bawl|blubber)(s|ing)? wept (за|раз)?рыда\w+ навзрыд всхлип\w*
        sanglot\w* solloz\w+ soluç\w+ singhiozz\w+ schluchz\w+
    """,
    Tag.CRY: r"""
        cry(ing)? cries cried wail(s|ed|ing)? (за|рас)?пла(ч|ча|чем|чет|чут|чущ\w+|кал\w*|кать)
        pleur(e|ent|s|er|ant) llor(a|an|ar|ando|os?) llantos? chor(a|am|ando|o) piang\w+ pianto
        wein(t|en|end)
    """,
    Tag.WHIMPER: r"""
        whimper(s|ed|ing)? snivel+ing tearful(ly)? хны[кч]\w+ lloriqu\w+ wimmer(n|t)
    """,
    Tag.TEARS: "tears слез(ы|ах|ами) larmes l[aá]grimas tränen",
    Tag.SCREAM: r"""
        scream(s|ed|ing)? крик(и|а|ом|ами)? (за)?крич\w+ вскрик\w* воп(ль|ли|ит|ят) cris? crie(nt)?
        hurle(nt|ments?)? grit(a|an|am|ando|os?) url(a|ano|o) schrei(e|en|end|t)?
    """,
    Tag.SHRIEK: r"shriek(s|ed|ing)? (вз)?виз[гж]\w* kreisch\w+",
    Tag.MOAN: r"""
        moan(s|ed|ing)? (за|про)?стон(ы|а|ом|ет|ут|ал\w*)? постаныва\w+ g[ée]mi(t|ss\w+|dos?|endo)
        gimen? gimiendo stöhn\w+
    """,
    Tag.SHOUT: r"(shout|yell|howl|squeal|screech|roar|bellow|holler)(s|ed|ing)? ор(ет|ут) во[ею]т",
    Tag.BRIEF_SOUND: "(yelp|grunt|gasp|wince|sigh|exclaim|exhale|inhale)s? hiss(es)? ойкает",
    Tag.CHEER: r"""
        (cheer|whoop|applaud|clap)(s|p?ing)? applause аплод\w+ applaudissements aplausos applausi
        applaus beifall jubel\w*
    """,
    Tag.PERSON: r"""
        he she they all both everyone others (wo)?m[ae]n (boy|girl|kid|guy|soldier|infant)s?
        child(ren)? baby babies lady people person driver женщин\w* мужчин\w* ребен\w+ дети
        девушк\w+ люди он она они все
    """,
    Tag.AUDIENCE: r"""
        aud[il]ences? spectators fans track canned studio зал[еа]? зрител\w+ публик\w+ закадров\w+
        public p[uú]blico plateia pubblico publikum zuschauer
    """,
    Tag.CROWD: r"crowds? толп\w+ foule multitud menge",
    Tag.NON_HUMAN: r"""
        (siren|alarm|klaxon|horn|whistle|wind|storm|tire|tyre|wheel|brake|engine|motor|car|train
        |jet|rocket|missile|shell|bullet|firework|kettle|machine|saw|pipe|hinge|ambulance|guitar
        |violin|saxophone|trumpet|bagpipe|song)s? metal wood feedback music harmonica plays playing
        (bird|seabird|rat|gull|seagull|hawk|eagle|falcon|crow|raven|owl|loon|peacock|parrot|vulture|bat|hen
        |chicken|dog|hound|cat|kitten|coyote|hyena|horse|cow|pig|goat|monkey|ape|chimp|elephant
        |whale|camel|animal|creature|monster|beast|dinosaur|pterodactyl|dragon|alien|zombie|ghost)s?
        pupp(y|ies) wol(f|ves) fox(es)? geese cattle sheep
        сирен\w* вет(ер|ра) тормоз\w* шин[ыа]? колес\w* мотор\w* чаек чайк\w+ птиц\w* ворон[аы]?
        петух\w* собак\w* кошк\w+ гитар\w+ музык\w+ sir[eè]n(e|es|en|a|as) vent viento vento pneus?
        freins? mouettes? oiseaux? chiens? loups? gaviotas? perros? neumáticos reifen bremsen
        möwen? hunde? vögel
    """,
    Tag.DIEGETIC: r"tv television radio distant distance background nearby телевизор\w* радио",
    Tag.PAIN: r"""
        pain(ed|ful|fully)? agony agoni[sz](ed|ing) anguish(ed)? бол(и|ью) douleur dolore? dor
        schmerz(en)?
    """,
    Tag.FEAR: r"""
        fear(ful|fully)? terror terrified horror horrified fright(ened)? panic(ked|king)?
        distress(ed)? despair grief sorrow bloodcurdling curdling ужас[ае] страх[ае] peur terreur
        miedo angst
    """,
    Tag.JOY: r"""
        joy glee triumph victory happiness effort радост[иь]ю? счастья joie alegr[ií]a gioia freude
        guerre guerra
    """,
    Tag.HARMLESS: r"""
        battle war rallying karate kiai fu coaster excite(d|dly|ment) delight(ed|edly)?
        (joyful|joyous|gleeful|playful|triumphant|cheerful|sarcastic|ecstatic)(ly|ally)?
        happy happily
        (mock|feign|pretend)(s|ed|ing|ingly)? (imitat|simulat|fak)(e|es|ed|ing) mimic(s|king)?
        радостн\w+ восторг\w* восторженн\w+ боев\w+ победн\w+ притворн\w+ ура joyeux
    """,
    Tag.JOYLESS: r"""
        (nervous|evil|maniacal|sinister|bitter|menacing|wicked|cruel|mocking|derisive|malicious
        |scornful|devious|demented|humou?rless|mirthless|rueful|sad|awkward|uneasy|villainous
        |taunting)(ly)? (manic|demonic|sarcastic|sadistic)(ally)? uneasily uncomfortabl[ey] forced
        fakes? нервн\w+ злобн\w+ зловещ\w+ nerveux nervios[ao] nervös\w*
    """,
    Tag.INTENSE: r"""
        (loud|frantic|desperate|wild)(ly)? hysterical(ly)? (uncontrollabl|inconsolabl)[ey]
        громк\w+ истошн\w+
    """,
    Tag.FAINT: r"(soft|quiet|faint|light|weak|brief|distant)(ly)? distance тих\w+ вдал\w+",
    Tag.ENDING: r"(stop|end|cease|subside|fade|die)s? stopped стиха\w+ смолка\w+",
    Tag.NEUTRAL: r"""
        more some big huge scattered sustained mild gentle raucous uproarious continues? continued
        louder general of and burst ripple общий дружный
    """,
    Tag.CAUSE: "with of in for from through into back от со? в сквозь de en di vor unter",
    Tag.PREPOSITION: "in into on at over from to with like near behind under inside by на в по над",
    Tag.SEQUENCE: "then затем потом puis luego dann",
    Tag.DIALOGUE: "i me my you your we our я ты мы вы",
}
_COMPILED_PATTERNS = {
    tag: re.compile("|".join(re.sub(r"\s+\|", "|", pattern).split()))
    for tag, pattern in _PATTERNS.items()
}


@lru_cache(maxsize=4096)
def get_tags(word: str) -> Tag:
    """Return every tag of `word`; the result is empty for a name or another unknown word."""
    tags = Tag(0)
    for tag, pattern in _COMPILED_PATTERNS.items():
        if pattern.fullmatch(word):
            tags |= tag
    return tags
