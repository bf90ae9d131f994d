import assert from "node:assert/strict";
import { test } from "node:test";
import { splitDiff } from "./diff";

void test("a changed line that looks like a heading counts as a change", () => {
  const [file, ...others] = splitDiff(
    "diff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -1 +1 @@\n--- sql\n+++ more\n+diff --git a b\n\\ No\n",
  );
  assert.deepEqual(others, []);
  assert.deepEqual([file?.added, file?.removed], [2, 1]);
  assert.deepEqual(
    file?.runs.map(({ kind }) => kind),
    ["about", "hunk", "removed", "added", "about"],
  );
});

void test("each file is named, however its path is spelt", () => {
  const names = ["a/a b/c b/a b/c", '"a/\\351" "b/\\351"', "a/a-long-old-name b/x", "a/x b/newer"];
  const files = splitDiff(names.map((pair) => `diff --git ${pair}\n`).join(""));
  assert.deepEqual(
    files.map(({ path }) => path),
    ["a b/c", "\\351", "x", "newer"],
  );
});

void test("every line is kept, in order", () => {
  const parts = ["diff --git a b", "@@", "+", "-", " ", "\\", "", "+\n".repeat(250) + "+"];
  let seed = 1;
  const pick = () => parts[(seed = (seed * 48271) % 0x7fffffff) % parts.length];

  for (let round = 0; round < 200; round++) {
    const text = Array.from({ length: 1 + (round % 30) }, pick).join("\n");
    const runs = splitDiff(`${text}\n`).flatMap((file) => file.runs);
    assert.equal(runs.flatMap(({ lines }) => lines).join("\n"), text);
  }
});
