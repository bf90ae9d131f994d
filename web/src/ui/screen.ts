// A shell's screen in xterm.js. The owner sets its size, so the font is scaled to fit it here.
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";
import { SCROLLBACK } from "../features/gaps";
import type { Paint, Viewer } from "../features/viewer";
import { ask } from "./dialogs";
import { button, element, setText } from "./dom";
import { replaceLines } from "./scrollback";

const FONT_MIN = 7;
const FONT_MAX = 20;
const FONT_ZOOMED = 14;
/** About a cell's size in that font. */
const CELL = { width: 8.5, height: 18 };
const LINE_HEIGHT = 1.1;
const MARGIN = 20;
const LOW = 200;
/** Past this much undrawn paint, as in a tab that the browser has slowed, we skip ahead. */
const BACKLOG_MAX = 2 * 1024 * 1024;
/** How long a view that the user has dragged elsewhere is left there. */
const PANNED_MS = 5000;
const FONT = 'ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace';

const PAN_CELLS = 8;
const PANS: Partial<Record<string, [x: number, y: number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** In the order of their numbers. */
const PALETTE = {
  black: "#1b2027",
  red: "#f0665e",
  green: "#57b565",
  yellow: "#d2a23c",
  blue: "#4f8ff0",
  magenta: "#c184e6",
  cyan: "#3cb8c4",
  white: "#d3d7cf",
  brightBlack: "#7c8896",
  brightRed: "#ff958c",
  brightGreen: "#8ae234",
  brightYellow: "#fce94f",
  brightBlue: "#729fcf",
  brightMagenta: "#dcb4fb",
  brightCyan: "#34e2e2",
  brightWhite: "#eeeeec",
};

/** Most programs assume a dark background, so the shell has one in the light theme too. */
const THEME = {
  background: "#0d1014",
  foreground: "#dde3ea",
  cursor: "#5fd7a7",
  selectionBackground: "#38506b",
  ...PALETTE,
};

export const SCREEN_COLORS = [THEME.foreground, THEME.background, ...Object.values(PALETTE)];

/** A link's text can say anything, so its address is shown first. */
function offerLink(_: MouseEvent, address: string): void {
  ask("Open this link from the shell?", address, "Open", () =>
    open(address, "_blank", "noreferrer"),
  );
}

/** Inside xterm.js, which has no public way to do this. */
interface Viewport {
  _sync(): void;
  scrollToLine(line: number, atOnce: boolean): void;
}

export class Screen {
  readonly terminal = new Terminal({
    allowProposedApi: true,
    fontFamily: FONT,
    lineHeight: LINE_HEIGHT,
    scrollback: SCROLLBACK,
    theme: THEME,
    linkHandler: { activate: offerLink, allowNonHttpProtocols: true },
    macOptionClickForcesSelection: true,
  });
  private readonly cropped = element("p", "cropped");
  private backlog = 0;
  private zoomed = false;
  private cursorShows = true;
  private pannedAt = -Infinity;

  constructor(
    private readonly viewer: Viewer,
    private readonly frame: HTMLElement,
    private readonly label: string,
  ) {
    this.terminal.loadAddon(new Unicode11Addon());
    this.terminal.unicode.activeVersion = "11";
    viewer.onPaint.listen((paint) => this.draw(paint));
    viewer.gaps.onLines.listen((lines) => {
      this.terminal.write("\0", () => {
        replaceLines(this.terminal, lines);
        if (this.terminal.element) this.rescaleScrolling();
      });
    });
    viewer.onCleared.listen(() => this.terminal.write("\x1bc"));
    new ResizeObserver(() => this.fit()).observe(this.frame);
    this.scrollByTouch();
    this.offerWayBack();
    this.offerPanning();
    for (const type of ["wheel", "touchmove", "pointerdown"])
      this.frame.addEventListener(type, () => (this.pannedAt = performance.now()), {
        passive: true,
      });
    this.terminal.onData(() => (this.pannedAt = -Infinity));
  }

  /** How many cells fit at a size that reads well. Undefined while it is hidden. */
  get capacity(): [cols: number, rows: number] | undefined {
    const { offsetWidth, offsetHeight } = this.frame;
    const cols = Math.floor((offsetWidth - MARGIN) / CELL.width);
    const rows = Math.floor((offsetHeight - MARGIN) / CELL.height);
    return cols > 0 && rows > 0 ? [cols, rows] : undefined;
  }

  text(): string {
    const { active } = this.terminal.buffer;
    const row = (_: unknown, y: number) =>
      active.getLine(active.baseY + y)?.translateToString(true);
    return Array.from({ length: this.terminal.rows }, row).join("\n").trimEnd();
  }

  /** With the scrollback, and with each line that wrapped whole again. */
  async wholeText(): Promise<string> {
    await this.viewer.gaps.fetchAll();
    await new Promise<void>((drawn) => this.terminal.write("\0", drawn));

    const { active } = this.terminal.buffer;
    const row = (_: unknown, y: number) =>
      (active.getLine(y)?.translateToString(true) ?? "") +
      (active.getLine(y + 1)?.isWrapped ? "" : "\n");
    return Array.from({ length: active.length }, row).join("").replace(/ +$/gm, "").trim();
  }

  /** Between the whole screen, and a readable part of it. */
  zoom(zoomed: boolean): void {
    this.zoomed = zoomed;
    this.fit();
  }

  focus(): void {
    this.fit();
    this.terminal.focus();
  }

  private draw({ cols, rows, ansi }: Paint): void {
    const { terminal } = this;

    this.backlog += ansi.length;
    if (this.backlog > BACKLOG_MAX) this.viewer.setPaused(true);
    // Writes are queued, and the new size must take its turn among them.
    terminal.write("\0", () => {
      if (cols === terminal.cols && rows === terminal.rows) return;
      terminal.resize(cols, rows);
      this.fit();
    });
    terminal.write(ansi || "\0", () => {
      this.backlog -= ansi.length;
      if (!this.backlog) this.viewer.setPaused(false);
      const [shown, hidden] = [ansi.lastIndexOf("\x1b[?25h"), ansi.lastIndexOf("\x1b[?25l")];
      if (shown !== hidden) this.cursorShows = shown > hidden;
      if (performance.now() - this.pannedAt > PANNED_MS) this.showCursor();
    });
  }

  private get grid(): DOMRect {
    return this.frame.querySelector(".xterm-screen")?.getBoundingClientRect() ?? new DOMRect();
  }

  private open(): void {
    this.terminal.open(this.frame);
    this.terminal.textarea?.setAttribute("aria-label", this.label);
  }

  private fit(): void {
    const { options } = this.terminal;
    const width = this.frame.offsetWidth - MARGIN;
    // Above a phone's keyboard, a few rows that can be read are better than all of them.
    const height = this.frame.offsetHeight < LOW ? Infinity : this.frame.offsetHeight - MARGIN;

    // xterm.js cannot measure its font while it is hidden.
    if (width <= 0) return;
    if (!this.terminal.element) this.open();
    const spare = () => Math.min(width / this.grid.width, height / this.grid.height);
    const estimate = Math.floor((options.fontSize ?? FONT_MAX) * spare() * 4) / 4;
    let size = Math.min(Math.max(estimate, this.zoomed ? FONT_ZOOMED : FONT_MIN), FONT_MAX);

    // Rows are whole pixels high, so the estimate can be a little over.
    options.fontSize = size;
    while (!this.zoomed && size > FONT_MIN && spare() < 1) options.fontSize = size -= 0.25;
    this.rescaleScrolling();
    this.showCursor();
    this.showCropping();
  }

  /** xterm.js counts its scrolling in pixels, and does not count again for another font. */
  private rescaleScrolling(): void {
    const { _core } = this.terminal as unknown as { _core: { _viewport: Viewport } };
    const { viewportY } = this.terminal.buffer.active;

    _core._viewport._sync();
    _core._viewport.scrollToLine(viewportY, true);
  }

  /** Where the screen is larger than its frame, the part around the cursor is shown. */
  private showCursor(): void {
    const { frame, grid, terminal } = this;
    const { cursorX, cursorY } = terminal.buffer.active;
    const follow = (scrolled: number, at: number, span: number) =>
      Math.min(Math.max(scrolled, at + 2 * MARGIN - span), at - MARGIN);

    if (!this.cursorShows) return;
    frame.scrollTo(
      follow(frame.scrollLeft, (cursorX * grid.width) / terminal.cols, frame.clientWidth),
      follow(frame.scrollTop, (cursorY * grid.height) / terminal.rows, frame.clientHeight),
    );
  }

  /** Whether a part of the screen is hidden that way. The padding does not count. */
  private hides(x: number, y: number): boolean {
    const { grid } = this;
    const frame = this.frame.getBoundingClientRect();
    const beyond = x
      ? x * (x < 0 ? grid.left - frame.left : grid.right - frame.right)
      : y * (y < 0 ? grid.top - frame.top : grid.bottom - frame.bottom);
    return beyond > 1;
  }

  private showCropping(): void {
    const { cols, rows } = this.terminal;
    const sides = [this.hides(-1, 0), this.hides(0, -1), this.hides(0, 1), this.hides(1, 0)];
    const arrows = ["←", "↑", "↓", "→"].filter((_, side) => sides[side]).join("");

    setText(this.cropped, arrows && `part of ${cols}x${rows} ${arrows}`);
  }

  /** Shift with an arrow, and the wheel, move a cropped screen before a program gets them. */
  private offerPanning(): void {
    const { frame, terminal } = this;
    const onKey = (event: KeyboardEvent) => {
      const way = event.shiftKey && !event.ctrlKey && !event.altKey && PANS[event.key];
      if (!way || !(this.hides(...way) || this.hides(-way[0], -way[1]))) return;
      event.preventDefault();
      event.stopPropagation();
      this.pannedAt = performance.now();
      frame.scrollBy(way[0] * PAN_CELLS * CELL.width, way[1] * PAN_CELLS * CELL.width);
    };
    const onWheel = (event: WheelEvent) => {
      const { deltaX, deltaY, shiftKey } = event;
      const { viewportY, baseY } = terminal.buffer.active;
      const x = Math.sign(Math.abs(deltaX) > Math.abs(deltaY) ? deltaX : shiftKey ? deltaY : 0);
      if (!this.hides(x, Math.sign(deltaY)) || (!x && viewportY < baseY)) return;
      event.stopPropagation();
      this.pannedAt = performance.now();
    };

    frame.after(this.cropped);
    frame.addEventListener("scroll", () => this.showCropping());
    frame.addEventListener("keydown", onKey, true);
    frame.addEventListener("wheel", onWheel, { capture: true, passive: true });
  }

  /** Scrollback stands still, and must not be taken for a shell that does. */
  private offerWayBack(): void {
    const { terminal } = this;
    const live = button("Back to the live screen ↓", "live", () => {
      terminal.scrollToBottom();
      // The button is about to go.
      if (document.activeElement === live) terminal.focus();
    });

    live.hidden = true;
    this.frame.after(live);
    terminal.onRender(() => {
      const { viewportY, baseY } = terminal.buffer.active;
      if (live.hidden && viewportY !== baseY) void this.viewer.gaps.fetchAll();
      live.hidden = viewportY === baseY;
    });
  }

  /** xterm.js scrolls by wheel alone. A drag goes on into the scrollback at the frame's ends. */
  private scrollByTouch(): void {
    const { frame, terminal } = this;
    let lastY = 0;
    const onTouch = (event: TouchEvent) => {
      const y = event.touches[0]?.clientY ?? lastY;
      const rowHeight = this.grid.height / terminal.rows;
      const rows = Math.trunc((lastY - y) / rowHeight);

      if (event.type === "touchmove" && !rows) return;
      if (event.type === "touchmove" && (rows > 0 || frame.scrollTop <= 0))
        terminal.scrollLines(rows);
      lastY = y;
    };
    frame.addEventListener("touchstart", onTouch, { passive: true });
    frame.addEventListener("touchmove", onTouch, { passive: true });
  }
}
