import assert from "node:assert/strict";
import { test } from "node:test";
import { safeFileName } from "./file-name";

test("a long name is cut before its extension, between characters", () => {
  assert.equal(safeFileName(`${"a".repeat(240)}.txt`, false), `${"a".repeat(196)}.txt`);
  assert.equal(safeFileName(`${"a".repeat(240)}.tar.gz`, false), `${"a".repeat(193)}.tar.gz`);
  assert.equal(safeFileName(`${"😀".repeat(60)}.c`, false), `${"😀".repeat(49)}.c`);
  assert.equal(safeFileName("a".repeat(240), true), `${"a".repeat(196)}.tar`);
});

test("a short name only loses what could make it a path", () => {
  assert.equal(safeFileName(".profile", false), ".profile");
  assert.equal(safeFileName("../a\\b.txt", false), ".._a_b.txt");
  assert.equal(safeFileName(" ", false), "file");
});
