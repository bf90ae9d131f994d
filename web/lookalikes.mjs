// What esbuild defines for src/base/look.ts.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const script = fileURLToPath(new URL("../scripts/lookalikes.py", import.meta.url));

export const define = {
  LOOKALIKES: execFileSync("python3", [script, "json"], { encoding: "utf8" }),
};
