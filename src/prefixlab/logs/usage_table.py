"""A CSV of a provider's usage fields, as the records that a JSON log would hold."""

from collections.abc import Iterator

from prefixlab.errors import InputError
from prefixlab.logs.names import CONVERSATION_NAMES, MODEL_NAMES, plain_name
from prefixlab.logs.table import Table
from prefixlab.logs.times import read_times
from prefixlab.wire.common import Json
from prefixlab.wire.usage import CACHE_FIELDS, INPUT_FIELDS, OUTPUT_FIELDS

# Without case and underscores, Bedrock's names are Anthropic's, which mean the same.
_SPELLINGS = {
    plain_name(f): f for f in reversed((*INPUT_FIELDS, *OUTPUT_FIELDS, *CACHE_FIELDS))
} | {"cachewriteinputtokens": "cache_creation_input_tokens"}


def has_cache_counts(table: Table) -> bool:
    return bool(table.find(*map(plain_name, CACHE_FIELDS)))


def usage_records(table: Table) -> Iterator[tuple[int, Json]]:
    model = table.find(*MODEL_NAMES)
    if not (model and has_cache_counts(table) and table.find(*map(plain_name, INPUT_FIELDS))):
        raise InputError(
            f"{table.path} needs the columns time, model and a provider's usage fields, such as "
            "input_tokens, cache_creation_input_tokens and cache_read_input_tokens, or "
            "prompt_tokens and cached_tokens. For times alone, use `prefixlab replay`."
        )
    columns = {field: table.counts(name) for name, field in _SPELLINGS.items() if table.find(name)}
    columns |= {"time": read_times(table), "model": table.cells[model]}
    if conversation := table.find(*CONVERSATION_NAMES):
        columns["conversation"] = table.cells[conversation]
    rows = table.cells.select(**columns).iter_rows(named=True)
    return zip(table.cells["#"], rows, strict=True)
