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
  before.take({ from, to: from, text: "secret", history: false, at: 5 });

  const after = new Kept(JSON.stringify(before));
  assert.equal(after.take(line(1, "one", true)), undefined);
  after.take(line(7, "two", true));
  assert.deepEqual(
    after.lines.map(({ text, to, at }) => [text, to, at]),
    [
      ["one", undefined, 1],
      ["secret", "alice", 5],
      ["two", undefined, 7],
    ],
  );
});

test("the oldest lines make way", () => {
  const kept = new Kept();
  for (let number = 1; number <= 9; number++) kept.take(line(number, "x".repeat(250_000)));
  assert.deepEqual(
    kept.lines.map(({ at }) => at),
    [6, 7, 8, 9],
  );
});
