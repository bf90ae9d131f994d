import assert from "node:assert/strict";
import { test } from "node:test";
import { LineGuard, pastable } from "./typing";

/** What the shell gets, if the keys before the | were lost. */
function typed(...keys: string[]): string {
  const guard = new LineGuard();
  const cut = keys.indexOf("|");

  for (const key of keys.slice(0, cut)) guard.drop(key);
  return keys
    .slice(cut + 1)
    .filter((key) => guard.admits(key))
    .join("");
}

test("wherever a line is cut, none of its rest gets through, and the next line does", () => {
  const line = Array.from("man rm keep.txt\r");
  for (let cut = 1; cut <= line.length; cut++)
    assert.equal(typed(...line.slice(0, cut), "|", ...line.slice(cut), "l", "s", "\r"), "ls\r");
});

test("a broken line ends with Ctrl-C, which is sent, or with Ctrl-U or Esc", () => {
  assert.equal(typed("a", "|", "b", "\x03", "c"), "\x03c");
  assert.equal(typed("a", "|", "\x15", "c"), "c");
  assert.equal(typed("a", "|", "\x1b[A", "\x1b", "c"), "c");
});

test("a lost arrow breaks no line, and a lost paste does unless it ended one", () => {
  assert.equal(typed("\x1b[A", "|", "a"), "a");
  assert.equal(typed("one\rtwo", "|", "a"), "");
  assert.equal(typed("one\r", "|", "a"), "a");
  assert.equal(typed("\x1b[200~man \x1b[201~", "|", "a"), "");
});

test("a paste keeps text, tabs and line ends", () => {
  assert.equal(pastable("a\x03b\x1b[201~\x7f\x9b\0\té\r\n😀"), "ab[201~\té\r\n😀");
});
