import assert from "node:assert/strict";
import { test } from "node:test";
import { followable } from "./addresses";

test("a page offers only https addresses, and never leads into Tor or out of it", () => {
  const offered = (own: string, ...listed: unknown[]) =>
    followable(new URL(own), listed).map(({ href }) => href);
  const routes = ["https://a.test:443#pin=00", "https://b.test:8/in", "https://c.onion:443"];

  assert.deepEqual(offered("https://a.test/", ...routes), [
    "https://a.test/",
    "https://b.test:8/in/",
  ]);
  assert.deepEqual(offered("https://d.onion/", ...routes), ["https://c.onion/"]);
  assert.deepEqual(offered("https://a.test/", "javascript:1", "http://b.test", "?", 7), []);
});
