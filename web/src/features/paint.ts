// Keeps paint to the subset of ANSI in docs/terminal.md. xterm.js knows far more, such as links,
// palettes, queries that it would answer as keystrokes, and counts that would keep it busy for hours.
import { lenientText } from "../base/bytes";
import { cleanLine } from "../base/text";

const NUMBER = "\\d{0,4}";
const ALLOWED = [
  `\\[${NUMBER}(?:[;:]${NUMBER}){0,31}[HJKLMm]`,
  "\\[\\?(?:1|6|7|9|25|100[02-6]|1015|1049|2004)[hl]",
  "\\[(?:r|4l|\\d q)",
  "[=>]",
  "\\(B",
].join("|");
const FORBIDDEN = new RegExp(
  `\\x1b(?!${ALLOWED})|[\\0-\\x09\\x0b\\x0c\\x0e\\x10-\\x1a\\x80-\\x9f]`,
  "g",
);

/** Any other sequence loses its escape, and shows as text. */
export const harmlessPaint = (bytes: Uint8Array): string =>
  lenientText(bytes).replace(FORBIDDEN, "");

/** What paint encloses in forms of `CSI K`. A field is absent if the paint does not change it. */
export interface Enclosed {
  title?: string;
  notice?: string;
  keyModes?: { flags: number; otherKeys: number };
}

const ENCLOSED = /\x1b\[(9[789])((?:;\d+)*)K/g;
const SAFE_LINK = /^(?:https?:\/\/|mailto:)[!-~]{1,2048}$/i;
const LINE_MAX = 256;

/** Takes those out of harmless paint, and writes each safe link as xterm.js knows it. */
export function openPaint(paint: string): Enclosed & { ansi: string } {
  const found: Enclosed = {};
  let bytes: number[] = [];
  const ansi = paint.replace(ENCLOSED, (_, kind: string, parameters: string) => {
    const numbers = parameters.split(";").slice(1).map(Number);

    if (kind === "97") found.keyModes = { flags: numbers[0] ?? 0, otherKeys: numbers[1] ?? 0 };
    else bytes.push(...numbers);
    if (kind !== "98") return "";

    const [command, ...rest] = lenientText(Uint8Array.from(bytes)).split(";");
    const link = rest.slice(1).join(";");
    bytes = [];
    if (command === "2") found.title = cleanLine(rest.join(";"), LINE_MAX);
    if (command === "777") found.notice = cleanLine(rest.slice(2).join(";"), LINE_MAX);
    return command === "8" ? `\x1b]8;;${SAFE_LINK.test(link) ? link : ""}\x1b\\` : "";
  });
  return { ...found, ansi };
}
