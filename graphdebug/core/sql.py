"""Tells from a statement's text whether it may write. When in doubt, it may."""

import functools
import re
from typing import Literal, NamedTuple

StatementAccess = Literal["read", "write", "commit", "session"]
"""A `session` statement changes only its connection, as BEGIN and SET do. It is always sent."""

_NOT_CODE = re.compile(
    r"""--[^\n]*|/\*(?!!).*?\*/|\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|\$(\w*)\$.*?\$\1\$
    |(?P<name>"[^"]*"|`[^`]*`)""",
    re.DOTALL | re.VERBOSE,
)
_COMMIT = re.compile(r"(commit|end)\b(?!\s+prepared)")
_SESSION = re.compile(
    r"""(begin|start\s+transaction|savepoint|release|rollback(?!\s+prepared)|abort|reset\s+all
    |set(?!\s+(global|persist|password|default\s+role|@@global))|use|deallocate|discard|close
    |listen|unlisten|prepare(?!\s+transaction)
    |pragma\s+(?!(\w+\.)?(user_version|application_id|schema_version))[\w.]+(?=\s*=))\b""",
    re.VERBOSE,
)
_READ = re.compile(
    r"""[(\s]*(select|with|values|table|from|show|describe|desc|summarize|explain|declare|fetch|move
    |copy\b.*\bto\s+stdout
    |pragma\s+(?!optimize|incremental_vacuum|wal_checkpoint)[\w.]+(?=\s*$)
    |pragma\s+[\w.]*(_info|_xinfo|_list|_check))\b""",
    re.DOTALL | re.VERBOSE,
)
_WRITE_INSIDE = re.compile(
    r"""\binto\b|\bexecute\b|(?<!for\ )(?<!key\ )\bupdate\s|\bdelete\s+from\b
    |^explain\b.*\b(create|refresh)\b""",
    re.DOTALL | re.VERBOSE,
)
# A name before a bracket, unless it is an alias, a type or a common table with its columns.
_CALL = re.compile(
    r"(\bas\s+|::\s*)?([\w.]+)\s*\((?![\w\s,]*\)\s*as\s*(?:not\s+|materialized\s*)*\()"
)
_PURE = re.compile(
    r"""(pg_catalog\.)?(
    select|from|where|join|on|using|and|or|not|in|exists|any|all|some|as|values|over|filter|group|by
    |having|when|then|else|case|between|like|ilike|is|union|intersect|except|lateral|distinct|limit
    |offset|row|array|cast|explain|copy|materialized|rollup|cube|sets|index|match|against|for|zone
    |count|sum|avg|min|max|every|bool_(and|or)|std\w*|var\w*|percent\w+|\w+_(agg|concat)|median
    |rank|dense_rank|row_number|ntile|lag|lead|(first|last|nth)_value|mode|grouping
    |coalesce|nullif|ifnull|if|greatest|least|abs|round|ceil(ing)?|floor|trunc|mod|power|sqrt|exp|ln
    |log\d*|sign|random|rand|lower|upper|initcap|\w*length|[blr]?trim|[lr]pad|left|right|concat\w*
    |substr(ing)?|replace|translate|position|strpos|split_part|starts_with|reverse|repeat|format\w*
    |regexp_\w+|md5|sha\d+|encode|decode|convert\w*|quote_\w+|unaccent|similarity|chr|ascii
    |now|age|date\w*|time\w*|extract|year|month|day|interval|make_(date|time\w*|interval)|strftime
    |clock_timestamp|cur(rent_\w+|date|rval)|last_insert_id|gen_random_uuid|version|database
    |to_(char|date|timestamp|number|jsonb?|tsvector|tsquery|reg\w+)|\w+to_tsquery|ts_(rank|headline)\w*
    |jsonb?_\w+|row_to_json|array_\w+|unnest|cardinality|string_to_array|generate_(series|subscripts)
    |(cosine|l[12])_distance|inner_product|numeric|decimal|char|read_(csv|parquet|json)\w*
    |pg_(get_\w+|\w+_is_visible|typeof|\w+_size|sleep|backend_pid|is_in_recovery)|\w+_description
    |has_\w+_privilege
    )""",
    re.VERBOSE,
)
_SESSION_CALL = re.compile(r"(pg_catalog\.)?(set_config|pg_(try_)?advisory_\w+)")
_TABLE = re.compile(
    r"""(?i)\b(insert(?:\s+or\s+\w+)?\s+into|replace\s+into|update|delete\s+from|copy|from
    |(?:create|drop|alter)\s+\w+)\s+(?:if\s+(?:not\s+)?exists\s+)?([\w."`]+)""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"\?|%[sbt]\b|\$(\d+)")
_INSERTED = re.compile(r"(?is)\(([^()]*)\)\s*values\s*\(((?:[^()]|\([^()]*\))*)\)")
_COMPARED = re.compile(r"""(?i)(\w+)["`]?\s*(?:=|<>|!=|[<>]=?|like)\s*(?:[\w."`]+\s*[-+*]\s*)?$""")
_MAX_NAMED = 2_000


class ParsedStatement(NamedTuple):
    access: StatementAccess
    head: str
    """Its verb and its table, as in `INSERT INTO refunds`."""
    returns_rows: bool


@functools.lru_cache(maxsize=512)
def read_statement(text: str, *, has_procedures: bool = True) -> ParsedStatement:
    """Classifies a statement. With `has_procedures`, a call of an unknown function may write."""
    code = " ".join(_NOT_CODE.sub(_blanked, text).lower().split())
    parts = [part.strip() for part in code.split(";") if part.strip()]
    found = {_access_of(part, has_procedures) for part in parts}
    order: tuple[StatementAccess, ...] = ("write", "commit", "session")
    access: StatementAccess = next((each for each in order if each in found), "read")
    verb = next(iter(re.findall(r"\w+", code[:50])), "").upper()
    head = verb
    if table := _TABLE.search(text[:_MAX_NAMED]):
        words = table[1].upper().split()
        head = " ".join([*(words if words[0] == verb else [verb, *words]), table[2]])
    return ParsedStatement(access, head, verb == "SELECT" or " returning " in code)


@functools.lru_cache(maxsize=512)
def parameter_names(text: str) -> dict[int, str]:
    """Returns the column that each positional parameter is for, where the statement shows it."""
    text = _NOT_CODE.sub(lambda found: found["name"] or "''", text[:_MAX_NAMED])
    inserted = _INSERTED.search(text)
    names: dict[int, str] = {}
    columns = [each.strip(' \t\n"`') for each in inserted[1].split(",")] if inserted else []
    for order, mark in enumerate(_PLACEHOLDER.finditer(text)):
        index = int(mark[1]) - 1 if mark[1] else order
        if inserted and inserted.start(2) <= mark.start() < inserted.end(2):
            column = re.sub(r"\([^()]*\)", "", text[inserted.start(2) : mark.start()]).count(",")
            names[index] = columns[min(column, len(columns) - 1)]
        elif compared := _COMPARED.search(text[max(mark.start() - 80, 0) : mark.start()]):
            names[index] = compared[1]
    return names


def _blanked(found: re.Match[str]) -> str:
    """Returns what stands for a quoted name, a string or a comment, whose words are no code."""
    if found["name"]:
        return "quoted"
    return " '' " if found[0].endswith(("'", "$")) else " "


def _access_of(code: str, has_procedures: bool) -> StatementAccess:
    if _COMMIT.match(code):
        return "commit"
    if _SESSION.match(code):
        return "session"
    if not _READ.match(code) or _WRITE_INSIDE.search(code):
        return "write"
    called = [name for alias, name in _CALL.findall(code) if not alias] if has_procedures else []
    others = [name for name in called if not _PURE.fullmatch(name)]
    if not all(map(_SESSION_CALL.fullmatch, others)):
        return "write"
    return "session" if others else "read"
