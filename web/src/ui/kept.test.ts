import assert from "node:assert/strict";
import { test } from "node:test";
import { Member } from "../room/roster";
import type { Card } from "../wire/card";
import { Kept } from "./kept";

const from = new Member({ id: "a".repeat(32), name: "alice", agent: false } as Card);
const line = (number: number, text: string, history = false) => ({
  from,
  text,
  history,
  number: BigInt(number),
  at: number,
});

test("after a reload, history adds only what the tab has not had", () => {
  const before = new Kept();
  before.take(line(1, "one"));
  assert.equal(before.take({ from, to: from, text: "secret", history: false })?.to, "alice");

  const after = new Kept(JSON.stringify(before));
  assert.equal(after.take(line(1, "one", true)), undefined);
  assert.equal(after.take(line(7, "two", true))?.text, "two");
});

test("the oldest lines make way", () => {
  const kept = new Kept();
  const lines = ["1", "2", "3", "4", "5", "6"].map((failure) => ({
    failure,
    output: '"'.repeat(240_000),
  }));

  kept.keepLines(lines);
  assert.deepEqual(kept.lines, lines.slice(-2));
});
