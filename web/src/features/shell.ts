// Following the owner's screen, and sending it keys.
import { Signal } from "../base/signal";
import { LIMITS } from "../base/tables";
import { cleanLine, Refusal, sizeText } from "../base/text";
import { Timer } from "../base/timer";
import type { Sandbox } from "../room/custody";
import type { Room } from "../room/room";
import type { Frame } from "../wire/frame";
import { type Enclosed, harmlessPaint, openPaint } from "./paint";

const ASK_AGAIN_MS = 3000;
/** A password prompt is silent too, so the owner is asked for the screen before the user is told. */
const SILENCE_ASK_MS = 1500;
const SILENCE_TELL_MS = 2500;
const { KEYS_MAX, TERM_COLS_MAX, TERM_ROWS_MAX } = LIMITS;
const SPACE = 0x20;
const PASTE_MAX = 2 * 1024 * 1024;

export interface Paint extends Enclosed {
  cols: number;
  rows: number;
  ansi: string;
}

const clamp = (value: number, least: number, most: number) =>
  Math.max(least, Math.min(value, most));

export class Shell {
  readonly onPaint = new Signal<[Paint]>();
  /** There is another sandbox, or none, and so no screen. */
  readonly onCleared = new Signal();
  /** The link ended with keys on their way, in the middle of a line. */
  readonly onKeysInDoubt = new Signal();

  /** Keys are about to be sent. */
  readonly onTyping = new Signal();

  private silence: "none" | "waiting" | "asked" | "told" = "none";
  private readonly silenceTimer = new Timer(() => this.followSilence());
  private awaitsEcho = false;
  private watching: string | undefined;
  private hasScreen = false;
  private number = 0;
  private inStep = false;
  private paused = false;
  /** Pending while a request for the screen is out. */
  private readonly asking = new Timer(() => {
    this.ask();
  });

  constructor(private readonly room: Room) {
    for (const kind of ["paint", "beat", "screen"] as const) {
      room.handle(kind, (owner, { frame }) => {
        if (this.silence === "told")
          room.notify(`${owner.name} answers again. See which of your keys arrived.`);
        this.silence = "none";
        this.take(frame);
      });
    }
    room.handle("refusal", (_, { frame }) => {
      room.complain(cleanLine(frame.bytes));
    });
    room.onChanged.listen(() => {
      this.follow();
    });
    room.onEntered.listen(() => {
      this.startOver();
    });
    room.onDisconnected.listen(() => this.doubtKeys());
    room.onFreshLink.listen((member) => {
      if (member === this.ready?.owner) this.doubtKeys();
      if (member === this.ready?.owner && !this.inStep) this.startOver();
    });
  }

  get hasDrive(): boolean {
    return this.room.custody.hasDrive(this.room.self);
  }

  /** For a display that has fallen behind: paint is skipped, and made up for on resuming. */
  setPaused(paused: boolean): void {
    if (paused === this.paused) return;
    this.paused = paused;
    this.startOver();
  }

  askForDrive(): void {
    const { owner } = this.room.needSandbox();
    this.room.sendOrRefuse(owner, { kind: "drive_request" });
    this.room.notify(`You asked ${owner.name} for drive`);
  }

  type(keys: Uint8Array): void {
    const { id, owner } = this.room.needSandbox();

    if (!this.hasDrive)
      throw new Refusal(`You have no drive. Ask ${owner.name} to /grant ${this.room.self.name}.`);
    if (keys.length > PASTE_MAX)
      throw new Refusal(`Not typed: that is over ${sizeText(PASTE_MAX)}. Send it as a file.`);
    this.onTyping.emit();
    for (let at = 0; at < keys.length; at += KEYS_MAX) {
      const bytes = keys.subarray(at, at + KEYS_MAX);
      this.room.sendOrRefuse(owner, { kind: "keys", fields: { sandbox: id }, bytes });
    }
    if (this.silence === "none") {
      this.silence = "waiting";
      this.silenceTimer.start(SILENCE_ASK_MS);
    }
    // A control ends a line, and an escape is no part of one.
    this.awaitsEcho = (keys[0] ?? 0) >= SPACE && (keys.at(-1) ?? 0) >= SPACE;
  }

  private followSilence(): void {
    if (!this.ready || this.silence === "none") return;
    const { owner } = this.ready;

    if (this.silence === "waiting") {
      this.silence = "asked";
      this.room.send(owner, { kind: "screen_request", fields: { fresh: false } });
      this.silenceTimer.start(SILENCE_TELL_MS);
      return;
    }
    this.silence = "told";
    this.room.complain(
      `${owner.name} does not answer, so your keys may be late or lost. Their link or yours may be down.`,
    );
  }

  private doubtKeys(): void {
    if (this.awaitsEcho) this.onKeysInDoubt.emit();
    this.awaitsEcho = false;
  }

  private get ready(): Sandbox | undefined {
    const { sandbox } = this.room.custody;
    return sandbox?.ready ? sandbox : undefined;
  }

  private follow(): void {
    const name = this.ready && this.ready.owner.id + this.ready.id;
    if (name === this.watching) {
      this.ask();
      return;
    }
    this.watching = name;
    this.hasScreen = false;
    this.silence = "none";
    this.onCleared.emit();
    this.startOver();
  }

  private startOver(): void {
    this.inStep = false;
    this.asking.stop();
    this.ask();
  }

  private ask(): void {
    if (!this.ready || this.inStep || this.paused || this.asking.pending) return;
    const fields = { fresh: !this.hasScreen };
    if (this.room.send(this.ready.owner, { kind: "screen_request", fields }))
      this.asking.start(ASK_AGAIN_MS);
  }

  private take({ kind, fields, bytes }: Frame): void {
    if (this.paused || fields.text("sandbox") !== this.ready?.id) return;
    if (kind === "screen") {
      this.inStep = this.hasScreen = true;
      this.asking.stop();
    } else if (fields.integer(kind === "paint" ? "base" : "number", -1) !== this.number) {
      this.inStep = false;
    }
    this.ask();
    if (!this.inStep || kind === "beat") return;
    this.awaitsEcho = false;
    this.number = fields.integer("number");
    this.onPaint.emit({
      cols: clamp(fields.integer("cols"), 2, TERM_COLS_MAX),
      rows: clamp(fields.integer("rows"), 1, TERM_ROWS_MAX),
      ...openPaint(harmlessPaint(bytes)),
    });
  }
}
