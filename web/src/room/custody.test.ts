import assert from "node:assert/strict";
import { test } from "node:test";
import { Fields } from "../wire/frame";
import { Custody } from "./custody";
import { Member } from "./roster";

function member(name: string): Member {
  const made = new Member({ id: name.repeat(32), name, agent: false, publicKey: new Uint8Array() });
  made.present = true;
  return made;
}

/** A room in which `owner` has summoned, and then `rival` claims to have. */
function contested() {
  const [owner, rival] = [member("a"), member("b")];
  const clock = { now: 0 };
  const custody = new Custody(
    () => undefined,
    () => clock.now,
  );
  const claim = (from: Member, state = "ready") =>
    custody.takeStatus(from, new Fields({ sandbox: from.id, state }));

  claim(owner);
  claim(rival);
  return { owner, rival, clock, custody, claim };
}

test("a claim made against a present owner does not outlast her", () => {
  const { owner, rival, custody, claim } = contested();

  assert.deepEqual([custody.hasDrive(owner), custody.hasDrive(rival)], [true, false]);
  claim(owner, "stopped");
  assert.equal(custody.hasDrive(rival), false);
  claim(rival);
  assert.equal(custody.sandbox?.owner, rival);
});

test("whoever missed a change of owner finds the new one", () => {
  const { owner, rival, custody, claim } = contested();

  custody.entered(false);
  claim(rival);
  claim(owner, "stopped");
  assert.equal(custody.sandbox?.owner, rival);
});

test("an owner who is away keeps its place for a minute", () => {
  const { owner, rival, clock, custody, claim } = contested();
  const believedAt = (now: number) => {
    clock.now = now;
    claim(rival);
    return custody.sandbox?.owner;
  };

  owner.present = false;
  custody.left(owner, false);
  assert(custody.isAway);
  assert.deepEqual([believedAt(59_999), believedAt(60_000)], [owner, rival]);
});

test("a ruling counts only while the belief is fresh", () => {
  for (const now of [9_999, 10_000]) {
    const { owner, rival, clock, custody } = contested();

    clock.now = now;
    custody.takeRuling(new Fields({ owner: rival.id }));
    assert.equal(custody.sandbox?.owner, now < 10_000 ? rival : owner);
  }
});
