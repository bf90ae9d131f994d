// The sandbox's desktop, over a tunnel that is open only while it is in view.
import type { Client } from "../features/client";
import { find, part, setText } from "./dom";
import { KeyRow } from "./key-row";
import type { Viewer } from "./vnc";

const UNICODE_KEYSYMS = 0x01000000;
const ENTER = 0xff0d;
const ROW = {
  Esc: 0xff1b,
  Tab: 0xff09,
  Backspace: 0xff08,
  Left: 0xff51,
  Down: 0xff54,
  Up: 0xff52,
  Right: 0xff53,
};
type RowKey = keyof typeof ROW;

function keysymsOf(text: string): number[] {
  return Array.from(text, (char) => {
    const code = char.codePointAt(0) ?? 0;
    return code > 0xff ? UNICODE_KEYSYMS + code : code;
  });
}

export class Desktop {
  private readonly message = part("desktop-message");
  private readonly again = part("desktop-again");
  private inView = false;
  private viewer: Viewer | undefined;
  private zoomed = false;
  private loading = false;
  /** Why the last connection ended. It stays closed until the room changes, or the user asks. */
  private failure: string | undefined;

  constructor(private readonly client: Client) {
    const text = find("desktop-text", HTMLInputElement);
    const row = new KeyRow(part("desktop-keys"), Object.keys(ROW) as RowKey[], (key) =>
      type(ROW[key]),
    );
    // What waits in the field was typed first, and so goes first.
    const type = (...after: number[]) => {
      const keysyms = [...keysymsOf(text.value), ...after];
      const withControl = row.takeControl();

      text.value = "";
      for (const [at, keysym] of keysyms.entries())
        this.viewer?.press(keysym, withControl && at === keysyms.length - 1);
    };
    const retry = () => {
      this.failure = undefined;
      this.update();
    };

    client.room.onChanged.listen(retry);
    client.room.onFreshLink.listen(retry);
    client.tunnels.onChanged.listen(retry);
    this.again.onclick = retry;
    part("desktop-typing").onsubmit = (event) => {
      event.preventDefault();
      if (text.value) type();
      else type(ENTER);
    };
  }

  setInView(inView: boolean): void {
    if (inView === this.inView) return;
    this.inView = inView;
    this.failure = undefined;
    this.update();
  }

  zoom(zoomed: boolean): void {
    this.zoomed = zoomed;
    this.viewer?.zoom(zoomed);
  }

  /** Why there can be no connection just now. */
  private get obstacle(): string | undefined {
    const { room, tunnels } = this.client;

    if (!this.inView || !tunnels.hasDesktop || !room.custody.sandbox?.ready) return "";
    if (!room.custody.hasDrive(room.self))
      return "The desktop is for members with drive. Ask for it above.";
    if (!room.connected || room.custody.isAway) return "Waiting for the sandbox's owner…";
    return this.failure;
  }

  private say(text: string): void {
    setText(this.message, text);
    this.again.hidden = text !== this.failure;
    part("desktop-cover").hidden = !text;
  }

  private update(): void {
    const { obstacle } = this;

    if (obstacle !== undefined) {
      const { viewer } = this;
      this.viewer = undefined;
      viewer?.close();
      this.say(obstacle);
    } else if (!this.viewer && !this.loading) {
      this.say("Connecting to the desktop…");
      void this.connect();
    }
  }

  private async connect(): Promise<void> {
    this.loading = true;
    const vnc = await import("./vnc").catch(() => undefined);
    this.loading = false;

    if (!vnc) this.failure = "The desktop viewer did not load. Reload the page.";
    if (!vnc || this.obstacle !== undefined) {
      this.update();
      return;
    }
    const socket = this.client.tunnels.openDesktop();
    const viewer = (this.viewer = vnc.view(part("desktop-canvas"), socket, (connected) => {
      if (viewer !== this.viewer) return;
      if (connected) {
        this.say("");
        viewer.zoom(this.zoomed);
        return;
      }
      this.viewer = undefined;
      this.failure = `The desktop closed${socket.reason && `: ${socket.reason}`}.`;
      this.update();
    }));
  }
}
