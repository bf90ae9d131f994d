// The published vectors, which the C implementation passes too.
import assert from "node:assert/strict";
import { test } from "node:test";
import sodium from "libsodium-wrappers-sumo";
import door from "../../../tests/vectors/door.json";
import vectors from "../../../tests/vectors/sealed.json";
import { fromHex, Malformed, toHex, utf8 } from "../base/bytes";
import { Refusal } from "../base/text";
import { type Card, openCard, sealCard, signCard, writeEntry } from "./card";
import { type Kind, parseFrame, Route, writeFrame } from "./frame";
import { parseInvite, terminalInvite, webLink } from "./invite";
import { identityFromSeed, RoomKeys } from "./keys";
import { Link } from "./link";
import { MemberList } from "./member-list";
import { type PostHead, sealPost, unsealPost, verifyPost } from "./post";

await sodium.ready;
const keys = new RoomKeys(fromHex(vectors.secret));
const [caller, answerer] = vectors.members.map((member) => ({
  ...member,
  identity: identityFromSeed(fromHex(member.seed)),
  opened: openCard(keys, member.id, fromHex(member.card)),
}));
assert(caller && answerer);
type Person = typeof caller;

const openPost = (head: PostHead, body: Uint8Array, known: Card) =>
  verifyPost(keys.id, head, unsealPost(keys, head, body), known);

function withRandom<T>(hex: string, job: () => T): T {
  const { randombytes_buf } = sodium;
  Object.assign(sodium, { randombytes_buf: () => fromHex(hex) });
  try {
    return job();
  } finally {
    Object.assign(sodium, { randombytes_buf });
  }
}

function* damaged(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; at++) {
    yield bytes.subarray(0, at);
    yield bytes.map((byte, place) => (place === at ? byte ^ (1 << (at % 8)) : byte));
  }
}

function linkOf(self: Person, peer: Person) {
  const sent: string[] = [];
  const lost: string[] = [];
  const owner = {
    identity: self.identity,
    keys,
    nextNumber: () => BigInt(vectors.link.number),
    sendDirect: (_: string, body: Uint8Array) => sent.push(toHex(body)),
    linkLost: (id: string) => lost.push(id),
  };
  const link = new Link(owner, peer.opened);
  const receive = (body: string) => toHex(link.receive(fromHex(body)) ?? new Uint8Array());
  return { link, sent, lost, receive };
}

const answered = () => {
  const end = linkOf(answerer, caller);
  withRandom(vectors.link.answerer_secret, () => end.receive(vectors.link.hello));
  return end;
};

test("keys and ids", () => {
  assert.equal(toHex(keys.door.publicKey), vectors.door_public_key);
  assert.equal(keys.id, vectors.room_id);
  for (const { identity, id, public_key } of [caller, answerer])
    assert.deepEqual([identity.id, toHex(identity.publicKey)], [id, public_key]);
});

test("cards", () => {
  assert.equal(toHex(signCard(keys, caller.identity, caller.name, 0)), caller.signed_card);
  for (const { id, name, agent, opened, signed_card, card } of [caller, answerer]) {
    assert.deepEqual([opened.name, opened.agent], [name, agent]);
    const sealed = withRandom(vectors.nonce, () => sealCard(keys, id, fromHex(signed_card)));
    assert.equal(toHex(sealed), card);
  }
  assert.throws(() => openCard(keys, answerer.id, fromHex(caller.card)), Malformed);
});

test("invites", () => {
  for (const { web, text, transport, pin } of vectors.invites) {
    const invite = parseInvite(new URL(web));
    assert.deepEqual(
      [toHex(invite.secret), invite.founder, invite.transport, toHex(invite.pin)],
      [vectors.secret, caller.id, transport, pin],
    );
    assert.equal(terminalInvite(invite), text);
    assert.equal(webLink(invite), new URL(web).href);
    assert.deepEqual(parseInvite(new URL(`${web}).`)), invite);
  }
});

test("an invite that is cut or has a wrong character is refused", () => {
  for (const { web } of vectors.invites) {
    for (let at = web.indexOf("#") + 1; at < web.length; at++) {
      const wrong = web.slice(0, at) + (web[at] === "x" ? "y" : "x") + web.slice(at + 1);
      assert.throws(() => parseInvite(new URL(web.slice(0, at))), /cut off/);
      assert.throws(() => parseInvite(new URL(wrong)), Refusal);
    }
  }
});

test("invites to a door, whole, wrapped, cut and damaged", () => {
  for (const { web, text, ticket } of door.invites) {
    const invite = parseInvite(new URL(web));
    assert.deepEqual([invite.isGuarded, toHex(invite.ticket ?? new Uint8Array())], [true, ticket]);
    assert.deepEqual([terminalInvite(invite), webLink(invite)], [text, new URL(web).href]);
    assert.deepEqual(parseInvite(new URL(`${web.replace(".door", ".do%20or")}).`)), invite);
    for (let at = web.indexOf(".door-") + 6; ticket && at < web.length; at++) {
      const wrong = web.slice(0, at) + (web[at] === "x" ? "y" : "x") + web.slice(at + 1);
      assert.throws(() => parseInvite(new URL(web.slice(0, at))), /cut off/);
      assert.throws(() => parseInvite(new URL(wrong)), /damaged/);
    }
  }
});

test("the list of members, and a move", () => {
  const bytes = fromHex(door.list.bytes);
  const list = new MemberList(caller.id, bytes);
  const move = parseFrame(fromHex(door.move.frame), Route.Link);

  assert.equal(list.version, BigInt(door.list.version));
  for (const { id, roles, key } of door.list.members) {
    const [isViewOnly, isMuted] = [!!(roles & 1), !!(roles & 2)];
    assert.deepEqual(list.standingOf(id), {
      isStranger: false,
      isViewOnly,
      isMuted,
      mayOwn: false,
      key,
    });
  }
  assert.deepEqual(
    [list.standingOf(caller.id).isStranger, list.standingOf(keys.id).isStranger],
    [false, true],
  );
  for (let at = 0; at < bytes.length; at++)
    assert.throws(() => new MemberList(caller.id, bytes.subarray(0, at)), Malformed);
  assert(move);
  assert.deepEqual(
    [move.fields.text("porch"), toHex(move.bytes)],
    [door.move.porch, door.move.secret],
  );
});

test("entering", () => {
  const { challenge, relay_name, may_open, token, body } = vectors.enter;
  const entry = writeEntry(keys, caller.identity, {
    challenge: fromHex(challenge),
    relayName: relay_name,
    mayOpen: may_open,
    token: utf8(token),
    sealedCard: fromHex(caller.card),
  });
  assert.equal(toHex(entry), body);
});

test("posts, whole and damaged", () => {
  for (const post of vectors.posts) {
    const head: PostHead = { sender: caller.id, route: post.class, number: BigInt(post.number) };
    const fields = post.fields ?? undefined;
    const frame = writeFrame({ kind: post.kind as Kind, fields, bytes: fromHex(post.bytes) });
    const seal = (): Uint8Array =>
      sealPost(keys, caller.identity, fromHex(caller.signed_card), head, frame);
    const body = fromHex(post.body);

    assert.equal(toHex(frame), post.frame);
    assert.equal(toHex(withRandom(vectors.nonce, seal)), post.body);
    assert.equal(toHex(openPost(head, body, caller.opened).frame), post.frame);
    assert.equal(parseFrame(frame, post.class)?.kind, post.kind);
    assert.equal(parseFrame(frame, post.class + 1), undefined);
    for (const sealed of damaged(body.subarray(8))) {
      const bad = Uint8Array.of(...body.subarray(0, 8), ...sealed);
      assert.throws(() => openPost(head, bad, caller.opened), Malformed);
    }
  }
});

test("a post signed by one member does not pass as another's", () => {
  for (const { class: route, frame } of vectors.posts) {
    const head = { sender: caller.id, route, number: 1n };
    const card = fromHex(caller.signed_card);
    const body = sealPost(keys, answerer.identity, card, head, fromHex(frame));
    assert.throws(() => openPost(head, body, caller.opened), /wrong signature/);
  }
});

test("a link, as its caller", () => {
  const { link, sent, receive } = linkOf(caller, answerer);

  withRandom(vectors.link.caller_secret, () => link.send(utf8("first")));
  assert.deepEqual(sent, [vectors.link.hello]);
  receive(vectors.link.accept);
  for (const { body, frame } of vectors.link.from_answerer) assert.equal(receive(body), frame);
  assert.equal(answered().receive(sent[1] ?? ""), toHex(utf8("first")));
});

test("a link, as its answerer, takes nothing twice", () => {
  const { sent, lost, receive } = answered();

  for (const { body, frame } of vectors.link.from_caller)
    assert.deepEqual([receive(body), receive(body), receive(vectors.link.hello)], [frame, "", ""]);
  assert.deepEqual([sent, lost], [[vectors.link.accept], []]);
});

test("a gap ends a link", () => {
  const { sent, lost, receive } = answered();

  for (const { body } of [...vectors.link.from_caller].reverse()) assert.equal(receive(body), "");
  assert.deepEqual(lost, [caller.id]);
  assert.equal(sent[1], `04${vectors.link.hello.slice(18, 34)}`);
});

test("a damaged hello opens no link", () => {
  const { link, sent } = linkOf(answerer, caller);

  for (const hello of damaged(fromHex(vectors.link.hello))) {
    try {
      link.receive(hello);
    } catch (error) {
      assert(error instanceof Malformed);
    }
  }
  assert.deepEqual(sent, []);
});

test("hellos that cross make one link, and lose nothing", () => {
  const [a, b] = [linkOf(caller, answerer), linkOf(answerer, caller)];
  const heard = { a: "", b: "" };

  a.link.send(Uint8Array.of(0xaa));
  b.link.send(Uint8Array.of(0xbb));
  while (a.sent.length || b.sent.length) {
    heard.b += a.sent.splice(0).map(b.receive).join("");
    heard.a += b.sent.splice(0).map(a.receive).join("");
  }
  assert.deepEqual([heard, a.lost, b.lost], [{ a: "bb", b: "aa" }, [], []]);
});
