import assert from "node:assert/strict";
import { test } from "node:test";
import names from "../../../tests/vectors/names.json";
import { Roster } from "./roster";

function rosterOf(...called: string[]) {
  const roster = new Roster(() => false);
  const enter = (name: string, digit: number) => {
    const id = String(digit).repeat(32);
    const member = roster.seat({ id, name, agent: false, publicKey: new Uint8Array() });
    member.present = true;
    return member;
  };
  return { roster, enter, members: called.map(enter) };
}

const suffixes = (called: string[]) => rosterOf(...called).members.map(({ suffix }) => suffix);

test("names that can be taken for each other get a suffix, as in the terminal", () => {
  for (const pair of names.alike) {
    assert.deepEqual(suffixes(pair), ["#000000", "#111111"], pair.join());
    for (const name of pair) assert.throws(() => rosterOf(...pair).roster.need(name), /#000000/);
  }
  for (const pair of names.apart) assert.deepEqual(suffixes(pair), ["", ""], pair.join());
  for (const name of names.suffixed) assert.deepEqual(suffixes([name]), ["#000000"], name);
});

test("a name that its member has changed is not free", () => {
  const { enter } = rosterOf("bob");

  assert.equal(enter("robert", 0).name, "robert");
  assert.equal(enter("bob", 1).name, "bob#111111");
});

test("a bare name is a newcomer's only once the other has left for good", () => {
  const { roster, enter } = rosterOf();
  const [before, now] = [enter("bob", 0), enter("bob", 1)];

  assert.equal(roster.successor("bob"), undefined);
  before.present = false;
  before.mayReturn = true;
  assert.equal(roster.successor("bob"), undefined);
  before.mayReturn = false;
  assert.equal(roster.successor("bob"), now);
  assert.throws(() => roster.need("bob"), /bob#111111/);
});
