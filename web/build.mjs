// node build.mjs OUTPUT.c DEPFILE: bundles the pages into the table that src/base/web/web.h declares.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, extname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { licenses } from "./licenses.mjs";
import { define } from "./lookalikes.mjs";

const ROOT = fileURLToPath(new URL(".", import.meta.url));
const COPIED = ["src/index.html", "src/desktop.html", "src/icon.svg"];
const TYPES = new Map([
  [".html", "text/html; charset=utf-8"],
  [".js", "text/javascript; charset=utf-8"],
  [".css", "text/css; charset=utf-8"],
  [".txt", "text/plain; charset=utf-8"],
  [".svg", "image/svg+xml"],
]);

/** @param {string} path */
const read = (path) => readFileSync(resolve(ROOT, path));

/**
 * A string, which a compiler reads many times faster than a list of numbers.
 * @param {Uint8Array} bytes
 */
function span(bytes) {
  const escaped = Buffer.from(bytes)
    .toString("latin1")
    .replace(/[^ -~]|["\\?]/g, (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return `{(const uint8_t *)"${escaped}", ${bytes.length}}`;
}

/**
 * @param {string} path
 * @param {Uint8Array} bytes
 */
function row(path, bytes) {
  const type = TYPES.get(extname(path));
  const etag = createHash("sha256").update(bytes).digest("hex").slice(0, 24);
  const gzipped = gzipSync(bytes, { level: 9 });

  if (!type) throw new Error(`${path} has no known content type`);
  return `{"${basename(path)}", "${type}", "\\"${etag}\\"",\n${span(bytes)},\n${span(gzipped)}},\n`;
}

const [output, depfile] = process.argv.slice(2);
if (!output || !depfile) throw new Error("usage: node build.mjs OUTPUT.c DEPFILE");

const { outputFiles, metafile } = await build({
  absWorkingDir: ROOT,
  entryPoints: ["src/app.ts", "src/desktop.ts", "src/style.css"],
  outdir: "assets",
  bundle: true,
  define,
  splitting: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
  write: false,
});
const rows = [
  ...outputFiles.map((file) => row(file.path, file.contents)),
  ...COPIED.map((path) => row(path, read(path))),
  row("licenses.txt", Buffer.from(licenses)),
];
const inputs = [...Object.keys(metafile.inputs), ...COPIED].filter((path) =>
  path.startsWith("src/"),
);

writeFileSync(
  output,
  `#include "base/web/web.h"\n\nconst struct web_asset web_assets[] = {\n${rows.join("")}{0}};\n`,
);
writeFileSync(
  depfile,
  `${output}: ${inputs.map((path) => resolve(ROOT, path).replaceAll(" ", "\\ ")).join(" ")}\n`,
);
