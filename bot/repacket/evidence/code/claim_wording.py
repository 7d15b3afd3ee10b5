"""The English in which people state what a search found, and where a name is or is not."""

import re
from typing import Literal

Kind = Literal["absent", "unused", "count", "present", "defined", "used"]

TERM = r"""(?:`[^`\n]{1,120}`|"[^"\n]{1,120}"|“[^”\n]{1,120}”|(?<!\w)'[^'\n]{1,120}'(?!\w))"""
_TERMS = rf"(?P<terms>{TERM}(?:(?:,? (?:and|or|nor) |, | ?/ ?){TERM}){{0,9}})"
_NOUN = r"(?: (?:function|method|class|constant|helper|type|flag|field|string|check|call))?"
_HITS = r"(?:match(?:es)?|hits?|results?|occurrences?|references?|mentions?|lines?|output)"
_HAS = r"(?:contain|mention|reference|(?P<unused>call|use|import|define|export))s?"
_STILL = r"(?:(?:still|only|now|currently|already|also) )?"

COMMAND = re.compile(r"(?:`|^[ \t]*\$ )((?:git grep|e?grep|rg) [^`\n]{1,300})", re.MULTILINE)
SEARCH = re.compile(
    rf"\b(?:(?:rip)?grep(?:s|ped|ping)?|rg|search(?:es|ed|ing)?)\b`?"
    rf"(?:[^\n]{{0,200}}? for(?: the \w+)?)? {_TERMS}"
    r"|\bgrep(?:ped|ping)? for (?P<word>\w+) (?=in|across|under)"
    rf"|\b(?=(?:zero|no|0) (?:match|hit|result))\w+ \w+ for (?P<after>{TERM})",
    re.IGNORECASE,
)
NONE = re.compile(
    rf"\b(?:zero|no|0) {_HITS}|\bnot found|(?:not|n't) (?:find|match|return) any"
    r"|(?:\b(?:finds?|found|returns?|returned|shows?|showed|yields?|gives?|match\w*|up|back"
    r"|prints?|printed|outputs?|produce[sd]?|(?:result|output) (?:is|was))"
    r"|[:→>—(]|^)\s*(?:nothing|none|empty)\b"
    r"|(?:→|[-=]>|\b(?:returns|prints|gives)) `?(?:0|zero)`?\W*$",
    re.IGNORECASE,
)
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
NUMBERS = {word: number for number, word in enumerate(_NUMBER_WORDS, 1)}
_COUNT = rf"\d{{1,4}}|{'|'.join(NUMBERS)}"
SOME = re.compile(rf"(?<![:\w-])({_COUNT}) (?:match|hit|result)", re.IGNORECASE)
QUALIFIED = re.compile(
    r"\b(?:except|outside|other than|apart from|besides|excluding|relevant|useful|related|else"
    rf"|(?:nothing|none|{_HITS}) (?:but|that|which)|unlike|compared|at (?:least|most)"
    r"|(?:more|fewer|less) than|upstream|fork|(?<!main )(?<!master )(?<!dev )branch)\b",
    re.IGNORECASE,
)
_ABSENT = [
    rf"\b(?:is|are|has|have|contains?|see|found|with|There's) no "
    rf"(?:{_HITS} (?:of|to) )?{_TERMS}{_NOUN}(?= (?:in|anywhere|under|here|there|at all)\b|\W*$)",
    rf"\b(?:[Nn]o|[Zz]ero) (?:{_HITS} (?:of|to) )?{_TERMS} (?=(?:in|anywhere|under)\b)",
    rf"{_TERMS}{_NOUN} (?:(?:does|do)(?: not|n't) (?:appear|occur|exist)|never (?:appears|occurs)"
    rf"|appears nowhere|(?:is|are)(?: not|n't| never| no longer)(?: (?:mentioned|present|found))?"
    rf"|(?:is|are) (?:absent|nowhere))(?= (?:in|from|anywhere|under)\b)",
    rf"\b(?:(?:does|do)(?: not|n't)|never|no longer) {_HAS} {_TERMS}",
    rf"{_TERMS}{_NOUN} (?:is|are|appears?|occurs?) in (?:neither|none of)\b",
]
# The words that make "contains" its opposite stand before the files.
_IN_NONE = re.compile(
    rf"\b(?:[Nn]either|[Nn]one of|[Nn]othing (?:in|under)|[Nn]o file (?:in|under))\b"
    rf"[^\n]{{1,300}}?(?P<core> {_HAS} (?:an? |the |any )?{_TERMS})"
)
_PRESENT = [
    rf"{_TERMS}{_NOUN}(?: {_STILL}(?:is|are) {_STILL}(?:(?P<defined>defined|declared|implemented)"
    rf" |(?P<used>used|called|referenced|set) |(?:located|present|found) )?{_STILL}"
    rf"| {_STILL}(?:lives?|appears?|exists?|occurs?|sits?) )(?=(?:in|at|here|there)\b)",
    rf"\b(?:(?P<defined>defines|declares)|contains|exports) (?:an? |the )?{_TERMS}",
]
STATEMENTS: list[tuple[Kind, re.Pattern[str]]] = [
    ("absent", _IN_NONE),
    *(("absent", re.compile(pattern)) for pattern in _ABSENT),
    *(("present", re.compile(pattern)) for pattern in _PRESENT),
]
VERBS: tuple[Kind, ...] = ("defined", "used", "unused")
CLAUSE_BREAK = re.compile(
    rf"{TERM}|(?P<end>,? (?:but|while|whereas|so|because|which) |, and "
    rf"(?=\S+ (?:is|are|for|does) )| and (?={TERM} (?:is|are|does|lives) )(?<!` and )"
    r"|,? and (?=(?:is|are|was|has|it|never|not|no|nothing|nobody|only)\b))"
)
NOT_ASSERTED = re.compile(
    r"\b(?:if|unless|whether|should|must|would|could|will|might|may|once|when|until|ensure"
    r"|expect\w*|make sure|(?:verify|assert|check) that|used to|(?:not|n't) (?:true|sure|think)"
    r"|wrong(?:ly)?|claim(?:s|ed)|said|thought|assumed|doubt|maybe|perhaps|probably"
    r"|propos\w+|(?:after|before|with) (?:this|the|my) (?:fix|patch|change|pr))\b"
    r"|\?\s*$|^\s*[-*] \[ \]",
    re.IGNORECASE,
)
# A heading or a label under which the code is described as it should be.
HEADING = re.compile(r"^(?:#{1,6} |\*\*(?=[^\n*]+\*\*:?$)|(?=\w[\w ]{0,40}:$))[^\n]*", re.MULTILINE)
WISHES = re.compile(
    r"\b(?:acceptance|expected|propos|suggest|desired|done when|definition of done|todo)", re.I
)
IGNORES_CASE = re.compile(r"insensitive|ignor\w+ case|any case", re.IGNORECASE)
THAT_FILE = re.compile(
    r"\b(?:(?:this|that|the|same) (?:file|module)|(?:in|^\s*) ?it|here|there\W*$)\b", re.IGNORECASE
)
THOSE_FILES = re.compile(
    rf"\b(?:(?:these|those|the|all) (?:({_COUNT}) )?files|(both|either) files?|(?:in|of) them)\b",
    re.IGNORECASE,
)
EVERYWHERE = re.compile(
    r"\b(?:(?:the|this|whole|entire) (?:repo(?:sitory)?|code ?base|tree|project)|repo-wide)\b"
)
FOLDER = re.compile(
    r"(?:`|\b(?:in|under|across|over|of|and|or|search(?:ed|ing)|grepp(?:ed|ing)) |, )"
    r"((?:[\w.@-]++/)++[\w@-]*+)(?![\w/:*]|\.\w)",
    re.IGNORECASE,
)
FILLER = re.compile(
    r"(?:[\W_]++|(?:in|from|the|files?|and|n?or|anywhere|of|both|either|still|now|also|only|lines?"
    r"|to|at)\b)*+",
    re.IGNORECASE,
)
# What may stand between a search and a file that it ran over. Any other word may set them apart.
SEARCH_FILLER = re.compile(
    r"(?:[\W_]++|(?:in|within|inside|from|across|over|under|through(?:out)?|on|against|at|to|for|of"
    r"|the|a|an|this|these|those|all|any|each|both|either|neither|n?or|and|plus|as well as|anywhere"
    r"|(?:source )?files?|modules?|lines?|words?|strings?|terms?|tokens?|literal|whole|entire"
    r"|following|still|now|also|only|just|exactly|currently|today|main|head|i|we|it|ran|run"
    r"|case|(?:in)?sensitive\w*|ignoring|(?:rip)?grep\w*|rg|search\w*|finds?|found|return\w*"
    r"|show\w*|yield\w*|gives?|gave|got|has|had|prints?|turn\w*|comes?|came|up|back|with"
    rf"|no|not|zero|nothing|none|empty|{_HITS}|{_COUNT})\b)*+",
    re.IGNORECASE,
)
ASIDE = re.compile(r"\([^()]{0,200}\)|(?<= )[-–—] [^\n]*\n")
PATH_OR_NUMBER = re.compile(r"(?<!\S)(?=\S*?[./\d][\w`])\S+|\d")
NOT_THE_SUBJECT = re.compile(r"\b(?:for|of|to|about|on|with) $")
NEGATION = re.compile(
    r"(?:\b(?:no|not|neither|nor|none|nothing|never|nowhere)|n't)\b[^:—(]*$", re.IGNORECASE
)
ONLY = re.compile(r"\b(?:only|solely|exclusively|alone)\b", re.IGNORECASE)
NARROWER = re.compile(r"\b(?:in|inside|within) `\w+(?:\(\))?`")
