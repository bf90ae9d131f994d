// Keeps a room joined to its relay, and says why when it cannot.
import { Signal } from "../base/signal";
import { Timer } from "../base/timer";
import { RefusalCode } from "../wire/envelope";
import type { Room } from "./room";

const ENTERING_SILENCE_MS = 15_000;
const PROBE_AFTER_MS = 20_000;
const PROBE_PATIENCE_MS = 25_000;
const BACKOFF_FIRST_MS = 250;
const BACKOFF_CAP_MS = 8000;
const LONG_GONE_MS = 60_000;

/** Why this page is out of the room for good. */
export interface Ending {
  title: string;
  text: string;
  /** The label of a button that tries again, where that could help. */
  retry?: string;
  /** By the user's own choice, or by the founder's. */
  how?: "left" | "removed";
}

const STALE: Ending = {
  title: "This link is stale",
  text: "Its room has closed, or has moved to a new link. Ask the host for a new one.",
  retry: "Try again",
};

const UNREACHABLE: Ending = {
  title: "The relay cannot be reached",
  text: "The host may have left, or something on this network may block WebSockets.",
  retry: "Try again",
};

const OWN_WORDS: Partial<Record<RefusalCode, Ending>> = {
  [RefusalCode.NoRoom]: STALE,
  [RefusalCode.Replaced]: {
    title: "You are in the room in another tab",
    text: "One identity can be in a room only once, and the newer tab has it.",
    retry: "Use this tab",
  },
  [RefusalCode.Closed]: {
    title: "The room is closed",
    text: "The host has closed the room, or moved it. Ask for a new link.",
  },
};

export const REMOVED: Ending = {
  title: "You were removed",
  text: "The host kicked you from the room. Only a new link lets you back in.",
  how: "removed",
};

const FINAL = [RefusalCode.Version, RefusalCode.Door, RefusalCode.Replaced, RefusalCode.Closed];

export class Connection {
  /** It is trying to get back. The reason is there when the relay gave one. */
  readonly onDown = new Signal<[reason: string | undefined, isLong: boolean]>();
  readonly onEnded = new Signal<[Ending]>();

  /** This tab has been in the room, so the link is good, and trying again is worth it. */
  hasEntered = false;

  private socket: WebSocket | undefined;
  private downSince: number | undefined;
  private ended = false;
  private backoff = 0;
  private probing = false;
  private readonly retry = new Timer(() => {
    this.connect();
  });
  private readonly silence = new Timer(() => {
    if (this.room.connected && !this.probing) this.probe();
    else this.lose();
  });

  constructor(private readonly room: Room) {
    room.onTransmit.listen((message) => this.socket?.send(message));
    room.onMoved.listen(() => {
      this.connect();
    });
    room.onEntered.listen(() => {
      this.hasEntered = true;
      this.backoff = 0;
      this.downSince = undefined;
    });
    room.onRefused.listen((code, text) => {
      this.refused(code, text);
    });
    room.onLeftBehind.listen((founder, removed) => {
      const text = REMOVED.text.replace("The host", () => founder.name);
      this.end(removed ? { ...REMOVED, text } : STALE);
    });
  }

  connect(): void {
    this.hangUp();
    const { invite, keys } = this.room.envelope;
    const url = new URL(`room/${keys.id}`, invite.base);
    url.protocol = url.protocol.replace("http", "ws");

    const socket = (this.socket = new WebSocket(url));
    socket.binaryType = "arraybuffer";
    socket.onclose = () => {
      this.lose();
    };
    socket.onmessage = ({ data }) => {
      if (data instanceof ArrayBuffer) this.room.envelope.receive(new Uint8Array(data));
      if (socket !== this.socket) return;
      this.probing = false;
      this.silence.start(this.room.connected ? PROBE_AFTER_MS : ENTERING_SILENCE_MS);
    };
    this.silence.start(ENTERING_SILENCE_MS);
  }

  /** The network or the tab is back, so find out now whether the relay is there. */
  check(): void {
    if (this.retry.pending) this.connect();
    else if (this.room.connected && !this.probing) this.probe();
  }

  leave(): void {
    this.room.post({ kind: "bye" });
    this.end({
      title: "You left the room",
      text: "The link lets you back in.",
      retry: "Join again",
      how: "left",
    });
  }

  private probe(): void {
    this.probing = true;
    this.room.envelope.probe();
    this.silence.start(PROBE_PATIENCE_MS);
  }

  private hangUp(): void {
    if (this.socket) this.socket.onmessage = this.socket.onclose = null;
    this.socket?.close(1000);
    this.socket = undefined;
    this.retry.stop();
    this.silence.stop();
    this.room.disconnected();
  }

  private refused(code: RefusalCode, text: string): void {
    const ending = OWN_WORDS[code] ?? {
      title: "The relay refused",
      text: `It says: ${text}`,
      retry: "Try again",
    };
    if (FINAL.includes(code) || !this.hasEntered) this.end(ending);
    else this.lose(text);
  }

  private lose(reason?: string): void {
    if (!this.hasEntered) {
      this.end(UNREACHABLE);
      return;
    }
    this.hangUp();
    this.backoff = Math.min(Math.max(this.backoff * 2, BACKOFF_FIRST_MS), BACKOFF_CAP_MS);
    this.retry.start(this.backoff * (1 - Math.random() / 2));
    this.downSince ??= Date.now();
    this.onDown.emit(reason, Date.now() - this.downSince >= LONG_GONE_MS);
  }

  end(ending: Ending): void {
    if (this.ended) return;
    this.ended = true;
    this.hangUp();
    this.onEnded.emit(ending);
  }
}
