"""Whether the words of an unknown program say that it sends someone a message, or money."""

import re
from collections.abc import Sequence

from handrail.analysis.catalog import verbs
from handrail.core.options import Options

# A bare `message` is as often a queue's or a model's, so it needs a recipient.
_FOR_PEOPLE = verbs.word_set("campaign dm email invoice mail mms newsletter sms")
_MESSAGES = verbs.word_set("file image media message msg text")
_ONLY_ABOUT = verbs.word_set("draft estimate fee history log queue quota simulate stats status template test")
_REHEARSALS = re.compile(r"localhost|127\.0\.0\.1|\b(test|dev|local|sig)net\b|\b(regtest|sandbox|sepolia)\b")
_PERSON = re.compile(r"\+\d{7,15}|[\w.+-]+@(?:[a-z\d-]+\.)+[a-z]{2,}", re.IGNORECASE)
_RECIPIENTS = "--to --recipient --recipients --phone --number"


def _said(name: str, subcommands: Sequence[str], options: Options) -> list[str]:
    """The words that may hold the verb. There are none if the command only looks or rehearses."""
    flags = [flag for flag, _ in options.given if flag.startswith("--send-")]
    said = [piece for word in (name, *subcommands[:3], *flags) for piece in verbs.pieces(word)]
    is_rehearsal = _REHEARSALS.search(" ".join([*options.operands, *(f"{k} {v}" for k, v in options.given)]))
    return [] if is_rehearsal or not (verbs.LOOKING | _ONLY_ABOUT).isdisjoint(said) else said


def messages_someone(name: str, subcommands: Sequence[str], options: Options) -> bool:
    said = _said(name, subcommands, options)
    if not said:
        return False
    if not verbs.POSTING.isdisjoint(subcommands[:1]):
        return True
    if verbs.SENDING.isdisjoint(said):
        return options.has("--subject") and any(map(_PERSON.fullmatch, options.values(_RECIPIENTS)))
    nouns = {word.removesuffix("s") for word in said} | {*said}
    nouns |= {noun for noun in ("mail", "sms") if noun in name and "send" in subcommands[:1]}
    values = [*options.operands, *(value for _, value in options.given if value)]
    if nouns & _FOR_PEOPLE or any(map(_PERSON.fullmatch, values)):
        return True
    return bool(nouns & _MESSAGES) and options.has(f"{_RECIPIENTS} --channel --chat --target")


def pays(name: str, subcommands: Sequence[str], options: Options) -> bool:
    said = _said(name, subcommands, options)
    if (verbs.PAYING | {"send", "transfer"}).isdisjoint(said):
        return False
    operands = options.operands
    if options.has("--amount") or any(re.fullmatch(r"\d+\.\d+", operand) for operand in operands):
        return True
    has_number = any(operand.isdigit() for operand in operands)
    return has_number and ("to" in operands or "wallet" in said or not verbs.PAYING.isdisjoint(subcommands))
