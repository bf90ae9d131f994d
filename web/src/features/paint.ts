// Keeps paint to the subset of ANSI in docs/terminal.md. xterm.js knows far more, such as links,
// palettes, queries that it would answer as keystrokes, and counts that would keep it busy for hours.
import { lenientText } from "../base/bytes";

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
