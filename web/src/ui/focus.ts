// Where keys go. Only the user moves them, and a key that was meant for a line presses no button.
import { Signal } from "../base/signal";
import { part } from "./dom";

export type Place = "shell" | "desktop" | "chat" | "elsewhere";

const MOVING_KEYS = ["Tab", "F2", "Escape"];

export function placeOfKeys(): Place {
  const holds = (id: string) => part(id).contains(document.activeElement);

  if (holds("screen") && document.activeElement instanceof HTMLTextAreaElement) return "shell";
  return holds("desktop") ? "desktop" : holds("input") ? "chat" : "elsewhere";
}

function takesText(target: EventTarget | null): boolean {
  return target instanceof Element && target.matches("input, textarea, canvas, dialog *");
}

export class Focus {
  readonly onMoved = new Signal();
  /** Text was typed where nothing takes it. */
  readonly onStray = new Signal();
  /** Since the user last moved the focus. */
  hasStrayed = false;

  constructor() {
    // While the focus moves, it is nowhere.
    for (const type of ["focusin", "focusout"])
      addEventListener(type, () => setTimeout(() => this.onMoved.emit()));
    addEventListener("keydown", (event) => this.takeKey(event), true);
    addEventListener("pointerdown", () => (this.hasStrayed = false), true);
    // A click leaves the keys where they are, and a phone's keyboard open.
    part("room").addEventListener("mousedown", (event) => {
      if (event.target instanceof Element && event.target.closest("button")) event.preventDefault();
    });
  }

  private takeKey(event: KeyboardEvent): void {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    const presses = key === " " || key === "Enter";

    if (MOVING_KEYS.includes(key)) this.hasStrayed = false;
    if (takesText(target) || ctrlKey || metaKey || altKey) return;
    if (presses ? !this.hasStrayed : Array.from(key).length !== 1) return;
    event.preventDefault();
    this.hasStrayed = true;
    this.onStray.emit();
  }
}
