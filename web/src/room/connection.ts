// Keeps a room joined to its relay, and says why when it cannot.
import { Signal } from "../base/signal";
import { Timer } from "../base/timer";
import { RefusalCode } from "../wire/envelope";
import { type Ending, left, refusedByRelay, turnedAway, UNREACHABLE } from "./endings";
import type { Room } from "./room";

const ENTERING_SILENCE_MS = 15_000;
const PROBE_AFTER_MS = 20_000;
const PROBE_PATIENCE_MS = 25_000;
const BACKOFF_FIRST_MS = 250;
const BACKOFF_CAP_MS = 8000;
const LONG_GONE_MS = 30_000;

const FINAL = [RefusalCode.Version, RefusalCode.Door, RefusalCode.Replaced, RefusalCode.Closed];

export class Connection {
  /** It is trying to get back. The reason is there when the relay gave one. */
  readonly onDown = new Signal<[reason: string | undefined, isLong: boolean]>();
  readonly onEnded = new Signal<[Ending]>();

  /** The link is good, so trying again is worth it. */
  private hasReached = false;
  private socket: WebSocket | undefined;
  private downSince: number | undefined;
  private ended = false;
  private backoff = 0;
  private probing = false;
  private readonly retry = new Timer(() => {
    this.connect();
  });
  private readonly silence = new Timer(() => {
    if (this.room.entering.isOnRelay && !this.probing) this.probe();
    else this.lose();
  });

  constructor(private readonly room: Room) {
    room.onTransmit.listen((message) => this.socket?.send(message));
    room.onMoved.listen(() => {
      this.connect();
    });
    room.entering.onRelay.listen(() => {
      this.hasReached = true;
      this.backoff = 0;
      this.downSince = undefined;
    });
    room.onRefused.listen((code, text) => {
      this.refused(code, text);
    });
    room.entering.onTurnedAway.listen((answer) => {
      this.end(turnedAway(answer, room.entering.founderName));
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
      this.silence.start(this.room.entering.isOnRelay ? PROBE_AFTER_MS : ENTERING_SILENCE_MS);
    };
    this.silence.start(ENTERING_SILENCE_MS);
  }

  /** The network or the tab is back, so find out now whether the relay is there. */
  check(): void {
    if (this.retry.pending) this.connect();
    else if (this.room.entering.isOnRelay && !this.probing) this.probe();
  }

  leave(): void {
    this.room.post({ kind: "bye" });
    this.end(left(this.room.envelope.invite.isGuarded));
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

  private get isWorthRetrying(): boolean {
    return this.hasReached || this.room.entering.isMember;
  }

  private refused(code: RefusalCode, text: string): void {
    const { envelope } = this.room;
    const { awaitsAdmission, invite } = envelope;

    // The secret that a tab kept may be that of a room which has moved since.
    if (code === RefusalCode.NoRoom && invite.isGuarded && !awaitsAdmission && !this.hasReached)
      envelope.goToPorch();
    if (FINAL.includes(code) || !this.isWorthRetrying)
      this.end(refusedByRelay(code, text, awaitsAdmission));
    else this.lose(text);
  }

  private lose(reason?: string): void {
    if (!this.isWorthRetrying) {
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
