// Sending keys to the shell that is in front.
import { Signal } from "../base/signal";
import { LIMITS } from "../base/tables";
import { cleanLine, Refusal, sizeText } from "../base/text";
import { Timer } from "../base/timer";
import { MAIN_SHELL } from "../room/custody";
import type { Room } from "../room/room";
import type { Watching } from "./watching";

/** A password prompt is silent too, so the owner is asked for the screen before the user is told. */
const SILENCE_ASK_MS = 1500;
const SILENCE_TELL_MS = 2500;
const { KEYS_MAX } = LIMITS;
const SPACE = 0x20;
const PASTE_MAX = 2 * 1024 * 1024;

export class Shell {
  /** The link ended with keys on their way, in the middle of a line. */
  readonly onKeysInDoubt = new Signal();

  /** Keys are about to be sent. */
  readonly onTyping = new Signal();

  private silence: "none" | "waiting" | "asked" | "told" = "none";
  private readonly silenceTimer = new Timer(() => this.followSilence());
  private awaitsEcho = false;

  constructor(
    private readonly room: Room,
    readonly watching: Watching,
  ) {
    watching.onHeard.listen((owner) => {
      if (this.silence === "told")
        room.notify(`${owner.name} answers again. See which of your keys arrived.`);
      this.silence = "none";
    });
    watching.frontViewer.onPaint.listen(() => (this.awaitsEcho = false));
    watching.frontViewer.onCleared.listen(() => (this.silence = "none"));
    room.handle("refusal", (_, { frame }) => {
      room.complain(cleanLine(frame.bytes));
    });
    room.onDisconnected.listen(() => this.doubtKeys());
    room.onFreshLink.listen((member) => {
      if (member === watching.sandbox?.owner) this.doubtKeys();
    });
  }

  get hasDrive(): boolean {
    return this.room.custody.drives(this.room.self, this.watching.front);
  }

  /** No grant that could be asked for reaches into it. */
  get isAnothers(): boolean {
    const of = this.watching.entry(this.watching.front)?.of;
    return !!of && of !== this.room.self.id;
  }

  askForDrive(): void {
    const { owner } = this.room.needSandbox();

    if (this.isAnothers) throw new Refusal(this.whyNoDrive(owner.name));
    this.room.sendOrRefuse(owner, { kind: "drive_request" });
    this.room.notify(`You asked ${owner.name} for drive`);
  }

  type(keys: Uint8Array): void {
    const { id: sandbox, owner } = this.room.needSandbox();
    const shell = this.watching.front;
    const head =
      shell === MAIN_SHELL
        ? ({ kind: "keys", fields: { sandbox } } as const)
        : ({ kind: "shell_keys", fields: { sandbox, shell } } as const);

    if (!this.hasDrive) throw new Refusal(this.whyNoDrive(owner.name));
    if (keys.length > PASTE_MAX)
      throw new Refusal(`Not typed: that is over ${sizeText(PASTE_MAX)}. Send it as a file.`);
    this.onTyping.emit();
    for (let at = 0; at < keys.length; at += KEYS_MAX) {
      const bytes = keys.subarray(at, at + KEYS_MAX);
      this.room.sendOrRefuse(owner, { ...head, bytes });
    }
    if (this.silence === "none") {
      this.silence = "waiting";
      this.silenceTimer.start(SILENCE_ASK_MS);
    }
    // A control ends a line, and an escape is no part of one.
    this.awaitsEcho = (keys[0] ?? 0) >= SPACE && (keys.at(-1) ?? 0) >= SPACE;
  }

  private whyNoDrive(owner: string): string {
    const { custody, roster, self } = this.room;
    const { own, front } = this.watching;
    const { name = "", of = "" } = this.watching.entry(front) ?? {};

    if (this.room.standingOf(self).isViewOnly) return "Your link is for watching only.";
    if (own && custody.drives(self, own.number))
      return `You have no drive in ${name}; /shell ${own.name} goes to your own.`;
    if (this.isAnothers)
      return `You have no drive in ${name}, which is ${roster.nameOf(of)}'s own shell.`;
    return `You have no drive. Ask ${owner} to /grant ${self.name}${of && " own"}.`;
  }

  private followSilence(): void {
    const owner = this.watching.sandbox?.owner;

    if (!owner || this.silence === "none") return;
    if (this.silence === "waiting") {
      this.silence = "asked";
      this.watching.frontViewer.requestScreen();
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
}
