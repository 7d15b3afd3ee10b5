"""The rules, in the order in which they run. A new defect is one function and one line here."""

from functools import partial

from repacket_packets.rules import (
    blocks,
    chain,
    duplicates,
    identity,
    meaning,
    own_table,
    remarks,
    shape,
)
from repacket_packets.rules.finding import Rule

# For every packet.
PACKET_RULES: tuple[Rule, ...] = (
    shape.misplaced_fields,
    shape.unknown_kind,
    shape.bad_priority,
    shape.missing_fields,
    shape.missing_stamp,
    shape.oversize,
    shape.missing_target_repo,
    identity.two_identities,
    shape.bad_key,
    identity.transferred_issue,
    blocks.closed_pulls,
    blocks.nothing_to_do,
    meaning.wrong_criteria,
    meaning.kind_mismatch,
    meaning.scope_conflict,
    blocks.too_large,
    blocks.moved_files,
    shape.remaining_faults,
    remarks.stale_evidence,
    remarks.priority_inverted,
)
# For a blocked task whose block those neither mend nor ask about.
BLOCK_RULES: tuple[Rule, ...] = (blocks.unexplained_block,)
# For a packet that is to be filed again.
SUCCESSOR_RULES: tuple[Rule, ...] = (
    identity.unread_issue,
    identity.renamed_repo,
    partial(shape.bad_priority, stored=False),
    duplicates.covered_work,
    duplicates.taken_key,
    duplicates.finished_work,
    duplicates.dependants,
    chain.ping_pong,
)

# The same three for a team's own table, where the fleet's rules of shape do not apply.
OWN_PACKET_RULES: tuple[Rule, ...] = (
    own_table.two_repos,
    own_table.missing_criteria,
    own_table.answered_kind,
    blocks.nothing_to_do,
    meaning.wrong_criteria,
    meaning.kind_mismatch,
    own_table.too_large,
    remarks.stale_evidence,
)
OWN_BLOCK_RULES: tuple[Rule, ...] = (own_table.unexplained_block,)
OWN_SUCCESSOR_RULES: tuple[Rule, ...] = (
    duplicates.covered_work,
    own_table.unread_issue,
    own_table.other_reason,
    own_table.other_work,
    own_table.unknown_word,
    own_table.turned_back,
    chain.ping_pong,
)
