// The row of buttons for keys that a phone's keyboard lacks.
import { button } from "./dom";

const GLYPHS = { Backspace: "⌫", Left: "←", Down: "↓", Up: "↑", Right: "→" };

export class KeyRow<Key extends string> {
  private readonly control = button("Ctrl", "", () => this.hold(!this.holdsControl));
  private holdsControl = false;

  constructor(row: HTMLElement, keys: Key[], press: (key: Key) => void) {
    const glyphs: Partial<Record<string, string>> = GLYPHS;

    row.append(this.control);
    this.hold(false);
    for (const key of keys)
      row.appendChild(button(glyphs[key] ?? key, "", () => press(key))).ariaLabel = key;
  }

  /** Ctrl holds for one key. */
  takeControl(): boolean {
    const { holdsControl } = this;
    this.hold(false);
    return holdsControl;
  }

  private hold(held: boolean): void {
    this.holdsControl = held;
    this.control.ariaPressed = String(held);
  }
}
