// The terms of the packages that the page holds. `node licenses.mjs` prints them.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const FILES = [
  "@xterm/xterm/LICENSE",
  "@xterm/addon-unicode11/LICENSE",
  "libsodium-sumo/LICENSE",
  "@novnc/novnc/LICENSE.txt",
  "@novnc/novnc/docs/LICENSE.MPL-2.0",
  "@novnc/novnc/vendor/pako/LICENSE",
];

export const licenses = FILES.map(
  (path) => `${path}\n\n${readFileSync(new URL(`node_modules/${path}`, import.meta.url), "utf8")}`,
).join("\n\n");

if (process.argv[1] === fileURLToPath(import.meta.url)) process.stdout.write(licenses);
