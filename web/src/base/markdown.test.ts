import assert from "node:assert/strict";
import { test } from "node:test";
import { splitMarkdown } from "./markdown";

const shown = (text: string) =>
  splitMarkdown(text)
    .map(({ kind, text }) => (kind === "plain" ? text : `[${kind} ${text}]`))
    .join("");

test("marks go, and all else stays", () => {
  assert.equal(shown("# Plan\n- **a b**: `**c**`"), "[bold Plan\n]• [bold a b]: [code **c**]");
  for (const plain of ["2**3**4 **/*.c src/**/x *a*", "**open", "#!/bin/sh ****"])
    assert.equal(shown(plain), plain);
});

test("a message of nothing but marks makes few pieces", () => {
  assert.ok(splitMarkdown("**a** ".repeat(20_000)).length < 1010);
  assert.ok(splitMarkdown("- a\n".repeat(20_000)).length < 1010);
});
