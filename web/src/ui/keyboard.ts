// Keys for the shared shell: from xterm.js, and from the row of buttons that a phone needs.
import type { Terminal } from "@xterm/xterm";
import { utf8 } from "../base/bytes";
import { Signal } from "../base/signal";
import { Refusal } from "../base/text";
import { LineGuard, pastable } from "../base/typing";
import type { Enclosed } from "../features/paint";
import type { Shell } from "../features/shell";
import { button, part } from "./dom";
import { KeyRow } from "./key-row";

/** An arrow's letter follows a prefix that depends on the shell's modes. */
const ROW = { Esc: "\x1b", Tab: "\t", Left: "D", Down: "B", Up: "A", Right: "C" };
type RowKey = keyof typeof ROW;
/** What xterm.js sends by itself for the mouse and for focus. */
const REPORT = /^\x1b\[(?:[IO]$|[<M])/;

const LOSE_MODIFIERS: Partial<Record<string, number>> = { Enter: 13, Backspace: 127 };

function withControl(data: string): string {
  if (/^[ @-_a-z]$/.test(data)) return String.fromCharCode(data.charCodeAt(0) & 0x1f);
  return data.replace(/^\x1b[[O]([A-D])$/, "\x1b[1;5$1");
}

export class Keyboard {
  readonly onRefused = new Signal<[text: string]>();
  /** `dropsLine` may have changed. */
  readonly onChanged = new Signal();
  private readonly guard = new LineGuard();
  private readonly row = new KeyRow(part("keys"), Object.keys(ROW) as RowKey[], (key) =>
    this.tap(key),
  );
  /** What an input method has yet to hand over. */
  private composing = "";
  private keyModes: Enclosed["keyModes"];

  constructor(
    private readonly terminal: Terminal,
    private readonly shell: Shell,
  ) {
    const screen = part("screen");
    const { frontViewer, onSwitching } = shell.watching;

    terminal.onData((data) => this.press(data));
    terminal.onBinary((data) => {
      if (shell.hasDrive) this.send(Uint8Array.from(data, (char) => char.charCodeAt(0)));
    });
    terminal.attachCustomKeyEventHandler(
      (event) => !this.isForBrowser(event) && !this.sendsInFull(event),
    );
    frontViewer.onPaint.listen(({ keyModes }) => (this.keyModes = keyModes ?? this.keyModes));
    frontViewer.onCleared.listen(() => (this.keyModes = undefined));
    shell.onKeysInDoubt.listen(() => this.setBroken(true));
    frontViewer.onCleared.listen(() => terminal.clearSelection());
    // What an input method or the clipboard has yet to hand over was meant for the old shell.
    onSwitching.listen((isChosen) => {
      if (isChosen) this.finishComposing();
      this.setBroken(!isChosen);
    });
    // Once it is copied, Ctrl-C interrupts again.
    screen.addEventListener("copy", () => terminal.clearSelection());
    screen.addEventListener("compositionupdate", ({ data }) => (this.composing = data));
    screen.addEventListener("compositionend", () => (this.composing = ""));
    screen.addEventListener(
      "paste",
      (event) => {
        event.preventDefault();
        event.stopPropagation();
        terminal.paste(pastable(event.clipboardData?.getData("text/plain") ?? ""));
      },
      true,
    );
    part("keys").append(button("Paste", "", () => void this.pasteFromClipboard()));
  }

  /** A part of the line that is being typed was lost, so its rest is not sent. */
  get dropsLine(): boolean {
    return this.guard.isBroken;
  }

  /** The user has come to the shell anew, and so is not in the middle of a line. */
  startAfresh(): void {
    this.setBroken(false);
  }

  private setBroken(isBroken: boolean): void {
    this.guard.isBroken = isBroken;
    this.onChanged.emit();
  }

  private get showsSelection(): boolean {
    const { terminal } = this;
    const { viewportY } = terminal.buffer.active;
    const range = terminal.getSelectionPosition();

    if (!range || !terminal.getSelection().trim()) return false;
    return range.end.y >= viewportY && range.start.y < viewportY + terminal.rows;
  }

  private isForBrowser({ key, ctrlKey, shiftKey, altKey }: KeyboardEvent): boolean {
    const letter = ctrlKey && !altKey ? key.toLowerCase() : "";
    return (
      (key === "Tab" && !this.shell.hasDrive) ||
      (letter === "c" && this.showsSelection) ||
      (letter === "v" && shiftKey)
    );
  }

  /** xterm.js sends Shift-Enter as Enter, whatever the program has asked for. */
  private sendsInFull(event: KeyboardEvent): boolean {
    const code = LOSE_MODIFIERS[event.key];
    const modifiers = 1 + +event.shiftKey + 2 * +event.altKey + 4 * +event.ctrlKey;
    const { flags = 0, otherKeys = 0 } = this.keyModes ?? {};

    if (!code || modifiers === 1 || event.isComposing || !(flags & 1 || otherKeys)) return false;
    event.preventDefault();
    if (event.type === "keydown")
      this.terminal.input(
        flags & 1 ? `\x1b[${code};${modifiers}u` : `\x1b[27;${modifiers};${code}~`,
      );
    return true;
  }

  private press(data: string): void {
    if (REPORT.test(data)) {
      if (this.shell.hasDrive) this.send(utf8(data));
      return;
    }
    const keys = this.row.takeControl() ? withControl(data) : data;

    if (this.shell.hasDrive && !this.guard.admits(keys))
      this.onRefused.emit("That line was not typed, since a part of it was lost.");
    else if (!this.send(utf8(keys))) this.guard.drop(keys);
    this.onChanged.emit();
  }

  private send(keys: Uint8Array): boolean {
    try {
      this.shell.type(keys);
      return true;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.onRefused.emit(error.message);
      return false;
    }
  }

  /** Only losing the focus ends a composition. xterm.js would send it later, so we do it now. */
  private finishComposing(): void {
    const { composing, terminal } = this;

    if (!composing || !terminal.textarea) return;
    terminal.blur();
    terminal.textarea.value = this.composing = "";
    terminal.focus();
    terminal.input(composing);
  }

  private tap(key: RowKey): void {
    const { terminal } = this;
    const prefix = terminal.modes.applicationCursorKeysMode ? "\x1bO" : "\x1b[";

    this.finishComposing();
    terminal.input(ROW[key].replace(/[A-D]/, `${prefix}$&`));
  }

  private async pasteFromClipboard(): Promise<void> {
    this.finishComposing();
    try {
      this.terminal.paste(pastable(await navigator.clipboard.readText()));
    } catch {
      this.onRefused.emit(
        "The browser did not hand over the clipboard. Paste after /type in the chat.",
      );
    }
  }
}
