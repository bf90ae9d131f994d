// Keys for the shared shell: from xterm.js, and from the row of buttons that a phone needs.
import type { Terminal } from "@xterm/xterm";
import { utf8 } from "../base/bytes";
import { Refusal } from "../base/text";
import type { Shell } from "../features/shell";
import { button, part } from "./dom";

const PLAIN_KEYS = { Esc: "\x1b", Tab: "\t" };
const ARROWS = [
  ["←", "Left", "D"],
  ["↓", "Down", "B"],
  ["↑", "Up", "A"],
  ["→", "Right", "C"],
] as const;
/** What xterm.js sends by itself for the mouse and for focus. */
const REPORT = /^\x1b\[(?:[IO]$|[<M])/;

function withControl(data: string): string {
  if (/^[ @-_a-z]$/.test(data)) return String.fromCharCode(data.charCodeAt(0) & 0x1f);
  return data.replace(/^\x1b[[O]([A-D])$/, "\x1b[1;5$1");
}

export class Keyboard {
  private readonly control = button("Ctrl", "", () => this.holdControl(!this.holdsControl));
  private holdsControl = false;

  constructor(
    private readonly terminal: Terminal,
    private readonly shell: Shell,
    private readonly refused: (text: string) => void,
  ) {
    terminal.onData((data) => this.press(data));
    terminal.onBinary((data) => {
      if (shell.hasDrive) this.send(Uint8Array.from(data, (char) => char.charCodeAt(0)));
    });
    terminal.attachCustomKeyEventHandler((event) => !this.isForBrowser(event));
    // Pasted text must not be able to end the brackets that mark it as pasted.
    part("screen").addEventListener(
      "paste",
      (event) => {
        event.preventDefault();
        event.stopPropagation();
        this.paste(event.clipboardData?.getData("text/plain") ?? "");
      },
      true,
    );
    this.addButtons(part("keys"));
  }

  private isForBrowser({ key, ctrlKey, shiftKey, altKey }: KeyboardEvent): boolean {
    const letter = ctrlKey && !altKey ? key.toLowerCase() : "";
    return (
      (key === "Tab" && !this.shell.hasDrive) ||
      (letter === "c" && this.terminal.hasSelection()) ||
      (letter === "v" && shiftKey)
    );
  }

  private paste(text: string): void {
    this.terminal.paste(text.replaceAll("\x1b", ""));
  }

  private holdControl(held: boolean): void {
    this.holdsControl = held;
    this.control.ariaPressed = String(held);
  }

  private press(data: string): void {
    if (REPORT.test(data)) {
      if (this.shell.hasDrive) this.send(utf8(data));
      return;
    }
    this.send(utf8(this.holdsControl ? withControl(data) : data));
    this.holdControl(false);
  }

  private send(keys: Uint8Array): void {
    try {
      this.shell.type(keys);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.refused(error.message);
    }
  }

  private async pasteFromClipboard(): Promise<void> {
    try {
      this.paste(await navigator.clipboard.readText());
    } catch {
      this.refused("The browser did not hand over the clipboard. Paste after /type in the chat.");
    }
  }

  private addButtons(row: HTMLElement): void {
    const { terminal } = this;

    for (const [label, data] of Object.entries(PLAIN_KEYS))
      row.append(button(label, "", () => terminal.input(data)));
    row.append(this.control);
    this.holdControl(false);
    for (const [glyph, label, letter] of ARROWS) {
      const arrow = button(glyph, "", () =>
        terminal.input(`\x1b${terminal.modes.applicationCursorKeysMode ? "O" : "["}${letter}`),
      );
      arrow.ariaLabel = label;
      row.append(arrow);
    }
    row.append(button("Paste", "", () => void this.pasteFromClipboard()));
    // Taking the focus would close the phone's own keyboard.
    row.onmousedown = (event) => event.preventDefault();
  }
}
