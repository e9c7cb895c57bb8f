"""Verify a payonce receipt or bundle, following docs/receipts.md.

Usage: verify.py JWKS PATH [WITNESS_POLICY]

It checks signatures, roles, revocations, attachments, policies, each payout's
links, its approvals, the Merkle proofs and, given a policy, the witnesses.
`payonce receipts verify` also checks state changes and batches.
"""

import base64
import hashlib
import json
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import combinations
from pathlib import Path
from typing import Any

import jwt
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from jwt.algorithms import OKPAlgorithm

Json = dict[str, Any]

LAST_SECOND = 253402300799  # of the year 9999

SIGNED_BY = {
    "decision": {"gate"},
    "observation": {"gate"},
    "outcome": {"gate", "operator"},
    "check": {"gate", "operator"},
    "approval": {"operator"},
    "operator": {"operator"},
    "statement": {"log"},
}


class InvalidError(Exception):
    """What was checked is wrong. The message starts with the cause."""


def need(holds: bool, message: str) -> None:
    if not holds:
        raise InvalidError(message)


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def unbase64url(text: str) -> bytes:
    data = base64.urlsafe_b64decode(text + "==")
    need(base64.urlsafe_b64encode(data).decode().rstrip("=") == text, "format: base64")
    return data


def unique(pairs: list[tuple[str, Any]]) -> Json:
    need(len(dict(pairs)) == len(pairs), "format: a name is repeated")
    return dict(pairs)


def parse(text: str | bytes) -> Json:
    parsed: Json = json.loads(text, object_pairs_hook=unique)
    return parsed


def load_keys(path: Path) -> dict[str, Json]:
    keys = {}
    for key in parse(path.read_bytes())["keys"]:
        if key.get("crv") == "Ed25519":
            core = f'{{"crv":"Ed25519","kty":"OKP","x":"{key["x"]}"}}'
            kid = base64.urlsafe_b64encode(sha256(core.encode())).decode().rstrip("=")
            keys[kid] = {"roles": ["gate", "operator", "log"], **key}
    return keys


def verify_receipt(jws: str, keys: dict[str, Json], index: int | None = None) -> Json:
    header_json, payload, _ = (unbase64url(part) for part in jws.split("."))
    header = parse(header_json)
    kid = header.pop("kid")
    need(header == {"alg": "EdDSA", "typ": "payonce-receipt+jwt"}, "format: header")
    need(kid in keys, f"unknown_key: {kid}")
    key = keys[kid]
    try:
        jwt.PyJWS().decode(jws, jwt.PyJWK(key, "EdDSA"), algorithms=["EdDSA"])
    except jwt.InvalidSignatureError as error:
        raise InvalidError("signature: the receipt was changed") from error
    claims = parse(payload)
    need(claims["v"] == 1 and claims["type"] in SIGNED_BY, "format: version or type")
    if "revoked_at_size" in key:
        need(index is not None and index < key["revoked_at_size"], f"revoked: {kid}")
    decides = "decision" in claims or "verdict" in claims
    need(claims["type"] != "observation" or not decides, "role: an observation decides")
    roles = SIGNED_BY[claims["type"]] & set(key["roles"])
    need(bool(roles), f"role: {kid} may not sign this type")
    if roles == {"gate"} and "agent" in key:
        need(claims.get("agent") == key["agent"], "role: another agent's key")
    return claims


def verify_checkpoint(note: str, keys: dict[str, Json]) -> tuple[str, int, bytes]:
    body, _, signatures = note.partition("\n\n")
    origin, size, root = body.split("\n")
    eddsa = OKPAlgorithm()
    signed = any(
        eddsa.verify(
            f"{body}\n".encode(),
            eddsa.from_jwk(key),
            base64.b64decode(line.split()[-1])[4:],
        )
        for line in signatures.splitlines()
        for key in keys.values()
        if "log" in key["roles"] and "revoked_at_size" not in key
    )
    need(signed, "signature: no current log key signed the checkpoint")
    return origin.removeprefix("payonce/"), int(size), base64.b64decode(root)


def node(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right)


def append(peaks: list[bytes], size: int, leaf: bytes) -> None:
    while size & 1:
        leaf, size = node(peaks.pop(), leaf), size >> 1
    peaks.append(leaf)


def root_of(peaks: list[bytes]) -> bytes:
    if len(peaks) > 1:
        return node(peaks[0], root_of(peaks[1:]))
    return peaks[0] if peaks else sha256(b"")


def root_from_proof(leaf: bytes, index: int, size: int, proof: list[bytes]) -> bytes:
    if size == 1:
        need(index == 0 and not proof, "coverage: the proof does not fit")
        return leaf
    left = 1 << ((size - 1).bit_length() - 1)
    if index < left:
        return node(root_from_proof(leaf, index, left, proof[:-1]), proof[-1])
    return node(proof[-1], root_from_proof(leaf, index - left, size - left, proof[:-1]))


def check_attachments(line: Json, claims: Json) -> None:
    for kind in ("input", "evidence"):
        if kind in line:
            digest = sha256(line[kind].encode()).hex()
            need(digest == claims.get(f"{kind}_sha256"), f"attachment: {kind}")


def check_policies(folder: Path, named: set[str], count: int) -> int:
    """Return how many of the named policies the bundle leaves out."""
    present = [path for path in folder.glob("policies/*") if path.name in named]
    need(len(present) >= count, "attachment: a policy is missing")
    for path in present:
        need(sha256(path.read_bytes()).hex() == path.name, "attachment: policy")
    return len(named - {""}) - len(present)


def follow(chains: dict[str, Json], jws: str, claims: Json, midway: bool) -> None:
    lock = claims["lock"]
    rebuilt = claims["type"] == "operator" and claims.get("reason") == "rebuilt"
    if not rebuilt and (lock in chains or not midway):
        latest = chains.get(lock, {"state": "new"})
        linked = claims.get("prev") == latest.get("prev")
        need(linked and claims["observed"] == latest["state"], f"chain: {lock}")
    if "change" in claims:
        chains[lock] = {"prev": sha256(jws.encode()).hex(), "state": claims["state"]}


def are_two(one: Json, other: Json) -> bool:
    if one["actor"] == other["actor"]:
        return False
    if "actor_realm" not in one or "actor_realm" not in other:
        return True
    ids = {(claims["actor_realm"], claims["actor_sub"]) for claims in (one, other)}
    same_realm = one["actor_realm"] == other["actor_realm"]
    return same_realm and len(ids) > 1 and ("os", "0") not in ids


class Approvals:
    def __init__(self, midway: bool) -> None:
        self.midway = midway
        self.unused: dict[str, Json] = {}
        self.under_way: dict[tuple[str, int], dict[str, Json]] = {}  # by lock and send
        self.challenged: dict[str, Json] = {}

    def track(self, jws: str, claims: Json) -> None:
        if claims["type"] == "approval" and claims.get("reason") == "approved":
            self.unused[sha256(jws.encode()).hex()] = claims
        send = claims.get("lock", ""), claims.get("send", 0)
        if claims["type"] == "outcome":
            used = self.under_way.pop(send, {})
            if claims.get("reason") == "challenged":
                self.challenged |= used
        sent = claims.get("decision") == "allow" and "change" in claims
        if sent and claims.get("verdict") == "escalate":
            self.under_way[send] = self.use(claims)

    def use(self, claims: Json) -> dict[str, Json]:
        named = claims.get("approvals", [])
        need(bool(named), "approval: an escalated call was sent without one")
        if claims.get("reason") == "same_key_retry":
            self.unused |= {key: self.challenged.pop(key) for key in self.challenged.keys() & named}
        need(self.midway or set(named) <= self.unused.keys(), "approval: unknown, or used before")
        given = {digest: self.unused.pop(digest) for digest in named if digest in self.unused}
        for approval in given.values():
            same = all(approval[name] == claims[name] for name in ("lock", "request_sha256"))
            need(same, "approval: for another request")
            need(claims["iat"] <= approval["valid_until"], "approval: expired")
        people = all(are_two(*pair) for pair in combinations(given.values(), 2))
        need(people, "approval: the approvers cannot be told apart")
        return given


@dataclass(frozen=True)
class NoteKey:
    name: str
    id: bytes
    public: bytes

    @classmethod
    def parse(cls, text: str, kind: int) -> "NoteKey":
        name, key_id, encoded = text.split("+", 2)
        material = base64.b64decode(encoded, validate=True)
        fits = sha256(f"{name}\n".encode() + material)[:4].hex() == key_id
        if not fits or len(material) != 33 or material[0] != kind:
            raise ValueError(f"{name} has no Ed25519 key of type {kind}")
        return cls(name, bytes.fromhex(key_id), material[1:])

    def signature_in(self, note: str) -> bytes | None:
        for line in note.partition("\n\n")[2].splitlines():
            if line.startswith(f"\N{EM DASH} {self.name} "):
                signature = base64.b64decode(line.split()[-1])
                if signature.startswith(self.id):
                    return signature[4:]
        return None

    def verifies(self, signature: bytes, text: str) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature, text.encode())
        except InvalidSignature:
            return False
        return True


@dataclass
class Group:
    need: int
    members: list["Group | NoteKey"]


def names_in(member: Group | NoteKey) -> set[str]:
    if isinstance(member, NoteKey):
        return {member.name}
    return {name for each in member.members for name in names_in(each)}


def met_at(member: Group | NoteKey, signed: dict[NoteKey, int]) -> int | None:
    """Return the earliest time by which a witness, or enough of a group, had signed."""
    if isinstance(member, NoteKey):
        return signed.get(member)
    times = sorted(at for each in member.members if (at := met_at(each, signed)))
    return times[member.need - 1] if len(times) >= member.need else None


@dataclass
class WitnessPolicy:
    logs: list[NoteKey] = field(default_factory=list)
    witnesses: list[NoteKey] = field(default_factory=list)
    quorum: Group | NoteKey | None = None


def new_group(threshold: str, members: list[Group | NoteKey]) -> Group:
    count = {"any": 1, "all": len(members)}.get(threshold) or int(threshold)
    shared = any(names_in(a) & names_in(b) for a, b in combinations(members, 2))
    if not 1 <= count <= len(members) or (shared and count > 1):
        raise ValueError("a group's threshold is out of range, or it counts a witness twice")
    return Group(count, members)


def load_witness_policy(path: Path) -> WitnessPolicy:
    policy, quorums = WitnessPolicy(), []
    defined: dict[str, Group | NoteKey] = {}
    unused: dict[str, Group | NoteKey] = {}  # each may be a member once
    for line in path.read_text("utf-8-sig").splitlines():
        match line.split():
            case ["log", key, *_]:
                policy.logs.append(NoteKey.parse(key, 1))
            case ["witness", name, key, *_] if name not in {*defined, "none"}:
                defined[name] = unused[name] = witness = NoteKey.parse(key, 4)
                policy.witnesses.append(witness)
            case ["group", name, threshold, *names] if name not in {*defined, "none"}:
                group = new_group(threshold, [unused.pop(each) for each in names])
                defined[name] = unused[name] = group
            case ["quorum", name]:
                quorums.append(None if name == "none" else defined[name])
            case [word, *_] if not word.startswith("#"):
                raise ValueError(f"not a line of a witness policy: {line}")
    if len({key.public for key in policy.witnesses}) < len(policy.witnesses):
        raise ValueError("two witnesses have the same public key")
    (policy.quorum,) = quorums
    return policy


def roots_from_consistency(
    old: int, size: int, proof: list[bytes], known: bytes | None
) -> tuple[bytes, bytes]:
    """Return the roots at both sizes. An RFC 6962 proof may leave out the old one."""
    if old == size:
        (root,) = [known, *proof] if known else proof
        return root, root
    left = 1 << ((size - 1).bit_length() - 1)
    if old <= left:
        before, after = roots_from_consistency(old, left, proof[:-1], known)
        return before, node(after, proof[-1])
    before, after = roots_from_consistency(old - left, size - left, proof[:-1], None)
    return node(proof[-1], before), node(proof[-1], after)


def is_consistent(one: str, other: str, proof: list[bytes]) -> bool:
    """Tell whether one of two checkpoints extends the other."""
    heads = [note.split("\n")[:3] for note in (one, other)]
    (old, before), (size, after) = sorted((int(n), base64.b64decode(h)) for _, n, h in heads)
    if heads[0][0] != heads[1][0] or old < 0:
        return False
    if old == 0:
        return before == root_of([]) and (size > 0 or after == before)
    try:
        return roots_from_consistency(old, size, proof, before) == (before, after)
    except (IndexError, ValueError):
        return False


def text_of(note: str) -> str:
    return note.partition("\n\n")[0] + "\n"


def check_witnesses(folder: Path, note: str, size: int, policy: WitnessPolicy) -> str:
    """Demand a quorum for the log's first `size` entries, and say by when they existed."""
    named = any(
        note.startswith(f"{log.name}\n")
        and log.verifies(log.signature_in(note) or b"", text_of(note))
        for log in policy.logs
    )
    need(named or not policy.logs, "witness: the policy names another log")
    if policy.quorum is None:
        return ""
    path = folder / "cosignatures.json"
    need(path.exists(), "witness: the bundle has no cosignatures")
    signed: dict[NoteKey, int] = {}
    for cosigned in json.loads(path.read_bytes(), object_pairs_hook=unique):
        seen = cosigned["checkpoint"]
        need(isinstance(seen, str) and seen.startswith("payonce/"), "format: not a checkpoint")
        proof = [base64.b64decode(step) for step in cosigned.get("consistency", [])]
        for key in policy.witnesses:
            if (signature := key.signature_in(seen)) is None:
                continue
            at = int.from_bytes(signature[:8])
            valid = key.verifies(signature[8:], f"cosignature/v1\ntime {at}\n{text_of(seen)}")
            need(valid and 0 < at <= LAST_SECOND, f"witness: bad cosignature of {key.name}")
            fits = is_consistent(seen, note, proof)
            need(fits, f"witness: nothing proves that {key.name} saw this history")
            if int(seen.split("\n")[1]) >= size:
                signed[key] = min(at, signed.get(key, at))
    if (met := met_at(policy.quorum, signed)) is None:
        raise InvalidError("witness: too few have cosigned all of the entries")
    return f", which existed by {datetime.fromtimestamp(met, UTC):%Y-%m-%dT%H:%M:%SZ}"


def verify_bundle(folder: Path, keys: dict[str, Json], witnesses: WitnessPolicy | None) -> str:
    note = (folder / "checkpoint").read_text("utf-8")
    ledger, size, root = verify_checkpoint(note, keys)
    statement = verify_receipt((folder / "statement.jws").read_text().strip(), keys)
    details = statement["details"]
    need(statement["type"] == "statement" and details["bundle"] == "1", "format")
    need(base64.b64decode(details["root"]) == root, "statement: another checkpoint")
    one_payout, first = details["scope"] == "payout", int(details["first"])
    before = parse((folder / "proofs.json").read_bytes()).get("before", [])
    peaks = [base64.b64decode(peak) for peak in before]
    chains: dict[str, Json] = {}
    approvals = Approvals(midway=first > 0)
    policies: set[str] = set()
    last, entries, attachments, observations = first - 1, 0, 0, 0
    with (folder / "receipts.jsonl").open("rb") as lines:
        for line in map(parse, lines):
            index, jws = line["index"], line["receipt"]
            need(index > last if one_payout else index == last + 1, f"order: {index}")
            claims = verify_receipt(jws, keys, index)
            need(claims["ledger"] == ledger, f"other_ledger: entry {index}")
            check_attachments(line, claims)
            policies.add(claims.get("policy_sha256", ""))
            if "lock" in claims:
                follow(chains, jws, claims, first > 0)
                approvals.track(jws, claims)
            leaf = sha256(b"\x00" + jws.encode())
            if one_payout:
                proof = [base64.b64decode(step) for step in line.get("proof", [])]
                proved = root_from_proof(leaf, index, size, proof) == root
                need(proved and claims["lock"] == statement["lock"], "coverage: proof")
            else:
                append(peaks, index, leaf)
            last, entries = index, entries + 1
            observations += claims["type"] == "observation"
            attachments += ("input" in line) + ("evidence" in line)
    need(entries == int(details["entries"]), "coverage: entries are missing")
    need(attachments == int(details["attachments"]), "attachment: some are missing")
    absent = check_policies(folder, policies, int(details["policies"]))
    if one_payout:
        prev = chains.get(statement["lock"], {}).get("prev")
        need(prev == statement.get("prev"), "statement: another latest change")
    else:
        need(root_of(peaks) == root, "coverage: not the checkpoint's entries")
    report = f"a bundle of {entries} receipts"
    if witnesses:
        report += check_witnesses(folder, note, last + 1, witnesses)
    if observations:
        report += f"\nnot decided: calls that were only observed ({observations} receipts)"
    if absent:
        report += (
            f"\nnot checked: policies left out of the bundle ({absent}), "
            "so nothing here shows that the verdicts follow from them"
        )
    return report


def main(arguments: list[str]) -> int:
    try:
        jwks, path, *policy = map(Path, arguments)
        keys = load_keys(jwks)
        if len(policy) > path.is_dir():
            raise ValueError("only a bundle takes a witness policy, and only one")
        witnesses = load_witness_policy(policy[0]) if policy else None
    except (OSError, ValueError, KeyError) as error:
        print(f"usage: verify.py JWKS PATH [WITNESS_POLICY] ({error})", file=sys.stderr)
        return 2
    try:
        if path.is_dir():
            print(f"valid: {verify_bundle(path, keys, witnesses)}")
        else:
            claims = verify_receipt(path.read_text("utf-8-sig").strip(), keys)
            print(f"valid: {json.dumps(claims)}")
            if claims["type"] == "observation":
                print("not decided: the call was only observed")
    except InvalidError as error:
        print(f"invalid: {error}")
        return 1
    except (OSError, ValueError, LookupError, TypeError, jwt.PyJWTError) as error:
        print(f"invalid: format: {error!r}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
