"""Words that count against a fix in a reply, though in a packet they describe the product."""

from repacket_packets.rules.clauses import FAULT, HEAD, IT, NOT, REPRODUCE, any_of, gap, stated
from repacket_packets.rules.dissent import Objection, hints_at_withdrawal

_DECLINES = any_of(
    r"wontfix|will not (?:be )?(?:fix|chang|address)\w*(?= this| it\b| that|\W*$|[,:])|not planned",
    rf"(?:not going|no plans?|not planning|do not (?:plan|intend|want)) to {gap(1)}"
    r"(?:fix|chang|support|address|touch|patch)\w*",
    r"(?:decided|prefer|rather) (?:\w+ ){0,2}(?:not|against)|not worth",
    r"(?:live with|leave|leaving|keep|keeping) (?:\w+ ){1,3}as.is|live with (?:it|this)",
    rf"(?:dup(?:e|licate)? of|duplicates|superseded by|tracked in|in favou?r of) {gap(1)}\S*\d+",
    rf"(?:{IT} is|(?<!\w )(?=out of)) ?(?:out of scope|unsupported|not supported|obsolete|moot)",
    r"(?:is|are) (?:being|getting|going to be) (?:removed|replaced|rewritten|retired|dropped)",
    r"(?:is|are) going away|(?<!\w )closing(?= this| as| for| in|\W*$)|(?:close|closing) this",
    r"upstream (?:bug|problem|issue)",
    rf"(?:is|belongs|lives|report\w*|fixed|file\w*) {gap(1)}upstream",
    r"not (?:on our (?:side|end)|ours|our (?:code|problem|fault)|something we)|wrong repo\w*",
)
_HOLDS = any_of(
    r"hold (?:off|on|this|it)|on hold",
    r"(?:park|parking|shelv\w+|postpon\w+|defer\w*|paus\w+) (?:this|it)",
    rf"(?:do not|nobody|no one|not to|should not) {gap(1)}(?:start|work on|pick|proceed|implement"
    rf"|(?:touch|fix|change|patch|code|build) (?:this|it|anything|{gap(3)}(?:yet|until)))",
    r"(?:let's|let us|please|should|to|can|will) wait|not (?:yet )?ready (?:for|to)|hands off",
    rf"(?:needs?|requires?|wants?|pending) {gap(3)}(?:decision|discussion|design|rfc|sign.?off)",
    r"(?:decide|discuss|agree)\w* (?:\w+ ){0,8}?(?:first|before)|not (?:yet )?decided",
    r"leave (?:this|it)(?: one)? (?:to|with|for|alone)|(?:take|handle|fix|do) (?:\w+ ){1,2}myself",
    r"(?:keep|stay|stays|remain)\w* (?:\w+ ){0,2}(?:in|as) triage|(?:triage|investigation) only",
    r"no (?:code changes?|fix|patch|prs?) (?:yet|for now|until|please|needed)",
)
_RECONSIDERS = any_of(
    r"turn(?:s|ed) out|on (?:second|closer|further) \w+|(?:look|looked|looking) (?:again|closer)",
    r"after all|correction|(?<!\w )(?:actually|wait|hmm+|oops|edit(?=:))|my mistake|red herring",
    r"changed my mind|in hindsight|no longer (?:sure|think|believe)|disregard",
)
_DISBELIEVES = any_of(
    r"not (?:\w+ )?(?:convinced|persuaded)|unconvinced|doubt(?:s|ful)?|sceptical|skeptical",
    r"disagree",
    rf"not (?:\w+ )?(?:sure|certain|clear|think|believe|buy) (?:that |if |whether )?(?:{IT}|there"
    r"|we)",
    r"are (?:we|you) sure|(?:is|was) (?:this|it|that) (?:really|actually|even)",
    r"not (?:add up|follow)",
    r"(?:can not|could not|never) (?:be|happen|get)(?: \w+)? (?:reached|empty|null|called|there)",
    r"never (?:reached|called|executed)|unreachable|dead code|(?:only|just) a (?:guess|theory)",
    r"no (?:evidence|proof|sign)|not enough (?:\w+ )?(?:to go on|info\w*|detail\w*|evidence)",
)
_SEES_NOTHING = any_of(
    rf"(?:work|run|pass|import|load|behav|complet|succeed)\w* {gap(2)}(?:for me|here|on my \w+)",
    r"(?:fine|ok|okay|correctly|cleanly|normally|as expected|properly|clean|green)"
    rf" (?:for me|here|locally|now|again|every time|on (?:my \w+|{HEAD}|v?\d))|wfm",
    r"(?:works?|worked|looks?) (?:just |perfectly )?(?:fine|correct)(?=\W*$|,| to me)",
    rf"{NOT} {gap(2)}(?:see|seen|get|getting|hit|hitting|trigger|observe)(?:e?d|ing)? "
    rf"(?:{IT}(?! (?:done|merged|in|into|to)\b)|anything|(?:any|an?) {gap(1)}{FAULT}"
    r"|the (?:bug|problem|crash|issue))",
    rf"{NOT} {gap(2)}(?:make|get) {IT} (?:to )?(?:fail|crash|happen|hang|break)",
    rf"no (?:{FAULT}e?s?|repro)(?=\W*$|,| here| for me| on | at all| in \d| after| since)",
    rf"without (?:an? |any |a single )?(?:{FAULT}e?s?|trouble|hitch)(?=\W*$)",
    rf"not (?:\w+ )?(?:happen|occur|crash|fail|recur|come back|show up)\w* {gap(2)}"
    rf"(?:any ?more|since|again|for me|here|on {HEAD})",
    r"(?:went|gone) away",
    r"(?:is|seems|looks|(?:to|now|already) be) (?:gone|fixed|resolved"
    r"|solved)(?! by (?:\w+ing|a)\b)",
    r"stopped (?:happening|crashing|failing)|(?:fixed|resolved|solved|took care of) (?:this|it)",
    rf"{HEAD} (?:\w+ )?handles",
)
_BLAMES_ELSE = any_of(
    r"misconfigur\w+|(?:config\w*|environment\w*|setup|local|network) (?:problem|issue|mistake)",
    r"(?:stale|wrong|old|outdated|dirty|corrupt\w*) (?:local )?"
    r"(?:branch|checkout|build|binary|install\w*|venv|issue|thread|ticket)",
    rf"(?:was|is|from|by|to|in) {gap(1)}(?:my|your|their) (?:own |local )?"
    r"(?:patch|config\w*|setup|environment|env|fork|proxy|plugin|harness|script|changes)",
    r"on (?:your|their|the \w+'s) (?:side|end)|(?:provider|vendor)(?:'s)? (?:outage|bug|problem)",
    rf"{IT} (?:is|was|looks|seems) (?:\w+ )?(?:expected|intended|normal|intentional)(?! to)",
    r"on purpose|by design|feature request|(?:supposed|meant) to work",
    r"same (?:\w+ )?as #\d+|not (?:really )?an? (?:issue|problem)|known limitation",
)
_REQUESTS = any_of(
    r"(?:(?:can|could|would) you|please|mind|any chance|do you have|would help|(?<!\w )need"
    r"|without)"
    rf" {gap(6)}(?:logs|example|a sample(?! file)|steps|version|trace|traceback|output|session id"
    r"|config\w*"
    r"|recording|screenshot|details|retest|retry|try again|upgrad\w+|still \w+)",
    r"(?:which|what) (?:\w+ )?(?:version|os|build|commit|provider) (?:are|is|was|were|did|do)",
    rf"(?:does|is|do you) {gap(2)}still (?:happen|occur|see|reproduc|an issue)\w*",
    rf"(?:has|can|did) (?:anyone|anybody|someone) {gap(3)}(?:{REPRODUCE}|confirm\w*|verif\w+)",
)
_OTHER_LANGUAGE = any_of(
    r"nicht|kein\w?|ist|das|ich|pas|est|une|nous|je|que|el|es|puedo|não|uma|riesco|sono|niet|nie",
    r"[^\W\d_a-zà-ɏ]{4,}",
)


def reservation(text: str) -> Objection | None:
    """A hint is enough, as a missed objection costs the most."""
    if stated(_DECLINES, text) or stated(_HOLDS, text):
        return "declined"
    hints = (_DISBELIEVES, _SEES_NOTHING, _BLAMES_ELSE, _REQUESTS)
    if any(stated(words, text) for words in hints) or _OTHER_LANGUAGE.search(text):
        return "doubted"
    return "doubted" if hints_at_withdrawal(text) else None


def reconsiders(text: str) -> bool:
    return bool(_RECONSIDERS.search(text))
