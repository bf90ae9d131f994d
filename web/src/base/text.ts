// Making text from the room fit to show, and comparing names.
import { lenientText } from "./bytes";

/** Something that cannot be done. Its message is for the user, and names the next step. */
export class Refusal extends Error {}

const CONTROL_PICTURES = 0x2400;

/** Controls become visible, and nothing can reorder the text around it. */
export function clean(raw: Uint8Array | string): string {
  return (typeof raw === "string" ? raw : lenientText(raw))
    .replace(/\r\n|[\u2028\u2029]/g, "\n")
    .replace(/[\0-\x08\x0b-\x1f]/g, (c) => String.fromCharCode(CONTROL_PICTURES + c.charCodeAt(0)))
    .replace(/\x7f/g, "\u2421")
    .replace(/[\x80-\x9f\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
}

export function cleanLine(raw: Uint8Array | string, most = 4096): string {
  return clean(raw.slice(0, most))
    .replace(/[\n\t]/g, " ")
    .trim();
}

/** As near to Unicode's NFKC_Casefold as a browser comes: it may join more names, never fewer. */
export function fold(name: string): string {
  return name
    .normalize("NFKC")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .replace(/ς/g, "σ")
    .normalize("NFKC");
}

/** The first blank-separated word, and what follows the blanks after it. */
export function splitWord(text: string): [string, string] {
  const [, word = "", rest = ""] = /^\s*(\S*)\s*(.*)$/s.exec(text) ?? [];
  return [word, rest];
}

export function sizeText(bytes: number): string {
  const units = ["KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length);
  const unit = units[power - 1];
  return unit ? `${(bytes / 1024 ** power).toFixed(1)} ${unit}` : `${bytes} B`;
}
