// A model's Markdown as plain pieces of text, some of them bold or code. It follows
// src/tui/markdown.c: what may as well be a glob or a sum stays as it was written.

/** Each piece is an element on the page. The rest of a text with more is left as it is. */
const PIECES_MAX = 1000;
const HEADING = /^#{1,6} /;
const BULLET = /^( *)[-*] /;
const MARKED = /`[^`]+`|(?<![\w/*])\*\*(?![ /*])((?:[^*`]|`[^`]*`){1,500}?)(?<! )\*\*(?![\w/*])/g;

export interface Piece {
  kind: "plain" | "bold" | "code";
  text: string;
}

function addLine(pieces: Piece[], line: string): void {
  const kind = HEADING.test(line) ? "bold" : "plain";
  const words = kind === "bold" ? line.replace(HEADING, "") : line.replace(BULLET, "$1• ");
  let at = 0;

  for (const { 0: whole, 1: bold, index } of words.matchAll(MARKED)) {
    if (pieces.length >= PIECES_MAX) break;
    pieces.push({ kind, text: words.slice(at, index) });
    pieces.push(bold ? { kind: "bold", text: bold } : { kind: "code", text: whole.slice(1, -1) });
    at = index + whole.length;
  }
  pieces.push({ kind, text: words.slice(at) });
}

export function splitMarkdown(text: string): Piece[] {
  const pieces: Piece[] = [];
  const lines = text.split(/(?<=\n)/);
  let done = 0;

  for (const line of lines) {
    if (pieces.length >= PIECES_MAX) break;
    addLine(pieces, line);
    done += line.length;
  }
  return [...pieces, { kind: "plain" as const, text: text.slice(done) }].filter(({ text }) => text);
}
