import assert from "node:assert/strict";
import { test } from "node:test";
import { utf8 } from "../base/bytes";
import { harmlessPaint, openPaint } from "./paint";

const filtered = (ansi: string) => harmlessPaint(utf8(ansi));

test("the painter's sequences pass", () => {
  const paint = "\x1b[?1049h\x1b[2;3H\x1b[0;4:3;38;2;1;2;3m世\x1b[K\r\n\x1b[2L\x1b[5 q\x1b(B\x0f";
  assert.equal(filtered(paint), paint);
});

test("links, the clipboard, queries and long repeats lose their escape", () => {
  for (const rest of ["]8;;https://x.example", "]52;c;eA==", "[6n", "[c", "P$qm", "[99999999b"]) {
    assert.equal(filtered(`\x1b${rest}`), rest);
    assert.equal(filtered(`\x1b\0${rest}`), rest);
    assert.equal(filtered(`\x1b\x1b${rest}`), rest);
  }
  assert.equal(filtered("\x9b6n\x9d52"), "6n52");
});

const enclosed = (text: string, kind = 98) => `\x1b[${kind};${utf8(text).join(";")}K`;

test("enclosed strings are checked again", () => {
  const link = (target: string) => openPaint(enclosed("8;;", 99) + enclosed(target)).ansi;

  assert.equal(link("https://a/b;c"), "\x1b]8;;https://a/b;c\x1b\\");
  for (const bad of ["javascript:x", "file:///x", "http://a\x07\x1b[6n", "http://a\n"])
    assert.equal(link(bad), "\x1b]8;;\x1b\\");
  assert.deepEqual(openPaint(`a${enclosed("2;é;")}${enclosed("52;c;eA==")}\x1b[97;5;0Kb`), {
    ansi: "ab",
    title: "é;",
    keyModes: { flags: 5, otherKeys: 0 },
  });
});
