// Puts lines into the middle of xterm.js's scrollback, for which it has no public way.
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";
import { type Lines, SCROLLBACK } from "../features/gaps";

interface Line {
  isWrapped: boolean;
}

interface Buffer {
  /** The rows above the screen, and those above the view. */
  ybase: number;
  ydisp: number;
  lines: {
    get(index: number): Line | undefined;
    splice(start: number, count: number, ...lines: Line[]): void;
    trimStart(count: number): void;
  };
}

interface Core {
  buffers: { normal: Buffer };
  _inputHandler: { parse(ansi: string): void };
}

const coreOf = (terminal: Terminal) => (terminal as unknown as { _core: Core })._core;

const scratch = new Terminal({ allowProposedApi: true, scrollback: SCROLLBACK });
scratch.loadAddon(new Unicode11Addon());
scratch.unicode.activeVersion = "11";

/** The lines that `ansi` scrolls off a blank screen of two rows, and the row that follows them. */
function draw(ansi: string, cols: number): Line[] {
  scratch.reset();
  scratch.resize(cols, 2);
  coreOf(scratch)._inputHandler.parse(ansi);

  const { ybase, lines } = coreOf(scratch).buffers.normal;
  return Array.from({ length: ybase + 1 }, (_, y) => lines.get(y) ?? []).flat();
}

export function replaceLines(terminal: Terminal, { newer, count, ansi, isWrapped }: Lines): void {
  const buffer = coreOf(terminal).buffers.normal;
  const end = buffer.ybase - newer;
  if (end < 0) return;

  const first = Math.max(end - count, 0);
  const drawn = draw(ansi, terminal.cols);
  const [drawnNext, next] = [drawn.pop(), buffer.lines.get(end)];
  if (isWrapped !== undefined && drawn[0] && drawnNext && next) {
    drawn[0].isWrapped = isWrapped;
    next.isWrapped = drawnNext.isWrapped;
  }

  // The oldest lines go first: the list is a ring, and would be spoilt by overflowing.
  const growth = drawn.length - (end - first);
  const excess = Math.max(buffer.ybase + growth - SCROLLBACK, 0);
  const trimmed = Math.min(excess, first);
  const isLive = buffer.ydisp === buffer.ybase;
  const isAbove = buffer.ydisp + terminal.rows <= first;

  if (trimmed) buffer.lines.trimStart(trimmed);
  buffer.lines.splice(first - trimmed, end - first, ...drawn.slice(excess - trimmed));
  buffer.ybase += growth - excess;
  buffer.ydisp = isLive
    ? buffer.ybase
    : Math.max(buffer.ydisp + (isAbove ? 0 : growth) - excess, 0);
  terminal.refresh(0, terminal.rows - 1);
}
