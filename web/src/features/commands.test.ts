import assert from "node:assert/strict";
import { test } from "node:test";
import { TERMINAL_COMMANDS } from "../base/tables";
import { Roster } from "../room/roster";
import type { Card } from "../wire/card";
import { help } from "./commands";
import { meant } from "./transfers";

test("each command and form of the page is described", () => {
  const rows = help("all").flatMap(([synopsis]) => (synopsis === "//text" ? [] : help(synopsis)));
  assert.ok(rows.length > help("all").length);
  assert.equal(help("").length, 6);
  for (const [synopsis, summary] of rows) assert.ok(summary, synopsis);
});

test("each command of the terminal is the page's too, or says that it needs a terminal", () => {
  for (const { name } of TERMINAL_COMMANDS) {
    try {
      help(name);
    } catch (error) {
      assert.match(String(error), /needs hackhouse in a terminal/);
    }
  }
});

test("a word means the newest file of that name or member, and never two members' files", () => {
  const roster = new Roster(() => false);
  const offer = (name: string, from: string) => {
    const peer = roster.seat({ id: from.padEnd(32, "0"), name: from, agent: false } as Card);
    peer.present = true;
    return { name, peer };
  };
  const offers = [offer("a b", "ann"), offer("c", "ann"), offer("ann", "mal"), offer("d", "mal")];
  const names = (word: string) => meant(roster, word, offers).map(({ name }) => name);

  assert.deepEqual(["", "'a b'", "@Mal", "c from ann", "c from mal", "all"].map(names), [
    ["d"],
    ["a b"],
    ["d"],
    ["c"],
    [],
    ["a b", "c", "ann", "d"],
  ]);
  assert.throws(() => names("ann"), /'c from ann' or 'ann from mal'/);
});
