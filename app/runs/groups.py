"""Cases that are not independent: turns of one conversation, or repeats of one question."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from secondread.app.models import Case, GroupMember, Run
from secondread.app.models.bulk import in_chunks, insert_rows, tell_planner
from secondread.app.runs.group_fields import NO_GROUPS, unknown_group_field
from secondread.app.wording import counted

REPEATED_INPUT = "repeated input"
# Writing this many members holds the lock about as long as one label does.
BATCH = 2_000


@dataclass(frozen=True)
class FoundGroups:
    # The positions in each group of two or more cases.
    members: list[list[int]]
    # The fields that made them.
    sources: list[str]


def find_groups(
    option: str | None,
    names: Sequence[str | None],
    conversations: Sequence[str | None],
    questions: Sequence[int],
) -> FoundGroups:
    """From each case's group name, conversation and question, in the run's order.

    Tools give each repeat a session of its own. So a case that is alone in its conversation is
    grouped by its question, and conversations that ask the same questions are one group.
    """
    if option and option != NO_GROUPS and not any(names):
        raise unknown_group_field(option)
    if option == NO_GROUPS:
        return FoundGroups([], [])
    # Answers to a single question are a fair sample of the answers to it.
    questions_repeat = 1 < len(set(questions)) < len(questions)
    if not (questions_repeat or any(names) or any(conversations)):
        return FoundGroups([], [])

    groups: dict[tuple[str, object], list[int]] = defaultdict(list)
    chats: dict[str | None, list[int]] = defaultdict(list)
    for position, name in enumerate(names):
        if name:
            groups[option or "group", name].append(position)
        else:
            chats[conversations[position]].append(position)
    scripts = {
        conversation: tuple(sorted(questions[position] for position in positions))
        for conversation, positions in chats.items()
    }
    times_asked = Counter(script for conversation, script in scripts.items() if conversation)
    # As with a single question, the repeats of a suite's only conversation are a fair sample.
    scripts_repeat = questions_repeat and (len(times_asked) > 1 or None in chats or any(names))
    for conversation, positions in chats.items():
        if conversation and len(positions) > 1:
            if scripts_repeat and times_asked[scripts[conversation]] > 1:
                groups[REPEATED_INPUT, scripts[conversation]] += positions
            else:
                groups[conversation.partition("=")[0], conversation] = positions
        elif questions_repeat:
            for position in positions:
                groups[REPEATED_INPUT, questions[position]].append(position)
    shared = {key: positions for key, positions in groups.items() if len(positions) > 1}
    return FoundGroups(list(shared.values()), sorted({source for source, _ in shared}))


def store_groups(session: Session, run: Run, found: FoundGroups) -> None:
    """Commits in batches."""
    discard_groups(session, run)
    rows = [
        (run.id, position, number)
        for number, positions in enumerate(found.members)
        for position in positions
    ]
    for batch in in_chunks(sorted(rows), BATCH):
        insert_rows(session, GroupMember, ("run_id", "position", "number"), batch)
        session.commit()
    tell_planner(session, len(rows), GroupMember)
    run.group_count = run.case_count - len(rows) + len(found.members)
    run.grouped_by = found.sources


def discard_groups(session: Session, run: Run) -> None:
    session.execute(delete(GroupMember).where(GroupMember.run_id == run.id))


def groups_of(session: Session, runs: Sequence[Run]) -> list[list[str]]:
    """The ids of every case that any of the runs has, by group, with lone cases as groups of one.

    Two cases are together if either run has them together, so the runs' order does not matter.
    """
    group_of: dict[str, list[str]] = {}
    for run in runs:
        member = (GroupMember.run_id == Case.run_id) & (GroupMember.position == Case.position)
        query = select(Case.key, GroupMember.number).outerjoin(GroupMember, member)
        first_in: dict[int, str] = {}
        for key, number in session.connection().execute(query.where(Case.run_id == run.id)):
            group_of.setdefault(key, [key])
            if number is not None:
                _join(group_of, key, first_in.setdefault(number, key))
    return sorted(sorted(group) for key, group in group_of.items() if key == group[0])


def _join(group_of: dict[str, list[str]], one: str, other: str) -> None:
    smaller, larger = sorted((group_of[one], group_of[other]), key=len)
    if smaller is not larger:
        larger.extend(smaller)
        group_of.update(dict.fromkeys(smaller, larger))


def grouping_sentence(cases: int, groups: int, sources: Sequence[str]) -> str:
    named = ("what the file says" if source == "group" else source for source in sources)
    return (
        f"The {counted(cases, 'case')} form {counted(groups, 'group')}, by "
        f"{' and '.join(named)}, and each group counts once."
    )


def describe_groups(run: Run) -> str | None:
    if run.group_count is None:
        return None
    return grouping_sentence(run.case_count, run.group_count, run.grouped_by or [])
