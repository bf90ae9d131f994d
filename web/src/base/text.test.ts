import assert from "node:assert/strict";
import { test } from "node:test";
import { splitFences } from "./fences";
import { clean, fold } from "./text";

const shapes = (text: string) =>
  splitFences(text).map(({ isCode, text }) => (isCode ? `<${text}>` : text));

test("controls become visible, and nothing reorders text", () => {
  assert.equal(clean("a\x1b[2J\0\r\nb\u202ec\x9b\t"), "a␛[2J␀\nb\ufffdc\ufffd\t");
  assert.equal(clean(Uint8Array.of(0x61, 0xff)), "a\ufffd");
});

test("names that look alike fold alike", () => {
  for (const twin of ["STRASSE", "straße", "ｓｔｒａｓｓｅ", "stras\u200dse"])
    assert.equal(fold(twin), "strasse");
});

test("fences mark code, closed or not", () => {
  assert.deepEqual(shapes("a\n```c\nb\n\nc\n```\nd"), ["a", "<b\n\nc>", "d"]);
  assert.deepEqual(shapes("a\n```\nb"), ["a", "<b>"]);
  assert.deepEqual(shapes("```a```"), ["```a```"]);
  assert.deepEqual(shapes("```"), ["```"]);
});

test("a message of nothing but fences makes few blocks", () => {
  assert.equal(splitFences("```a\n".repeat(50_000)).length, 1);
  assert.equal(splitFences("```\na\n```\nb\n".repeat(20_000)).length, 200);
});
