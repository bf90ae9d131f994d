// Runs each NAME.test.ts under src/. Node cannot read TypeScript, so they are bundled first.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { define } from "./lookalikes.mjs";

const outdir = mkdtempSync(join(tmpdir(), "hackhouse-web-"));

try {
  const { metafile } = await build({
    absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
    entryPoints: ["src/**/*.test.ts"],
    entryNames: "[name]",
    outExtension: { ".js": ".mjs" },
    outdir,
    bundle: true,
    define,
    format: "esm",
    platform: "node",
    metafile: true,
    // Node 18 has no global of this name.
    banner: { js: 'globalThis.crypto ??= (await import("node:crypto")).webcrypto;' },
  });
  if (!Object.keys(metafile.outputs).length) throw new Error("found no tests");
  const run = spawnSync(process.execPath, ["--test"], { cwd: outdir, stdio: "inherit" });
  process.exitCode = run.status ?? 1;
} finally {
  rmSync(outdir, { recursive: true });
}
