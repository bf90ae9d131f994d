// Following the screen of one shell at a time.
import { Signal } from "../base/signal";
import { LIMITS } from "../base/tables";
import { Timer } from "../base/timer";
import { MAIN_SHELL, type Sandbox } from "../room/custody";
import type { Room } from "../room/room";
import type { Frame } from "../wire/frame";
import { Gaps } from "./gaps";
import { type Enclosed, harmlessPaint, openPaint } from "./paint";

const ASK_AGAIN_MS = 3000;
const { TERM_COLS_MAX, TERM_ROWS_MAX } = LIMITS;

export const PAINT_KINDS = ["paint", "beat", "screen", "shell_paint", "shell_update"] as const;

export interface Paint extends Enclosed {
  cols: number;
  rows: number;
  ansi: string;
}

const clamp = (value: number, least: number, most: number) =>
  Math.max(least, Math.min(value, most));

/** The first shell has a kind of frame for each of these, and the others share two. */
function meaningOf({ kind, fields }: Frame): "paint" | "beat" | "screen" {
  if (kind === "paint" || kind === "beat" || kind === "screen") return kind;
  if (kind === "shell_update" && fields.flag("whole")) return "screen";
  return fields.has("base") ? "paint" : "beat";
}

export class Viewer {
  readonly onPaint = new Signal<[Paint]>();
  /** There is another shell, or none, and so no screen. */
  readonly onCleared = new Signal();
  readonly gaps = new Gaps((fields) => this.request({ op: "lines", ...fields }));

  private sandbox: Sandbox | undefined;
  private shell = MAIN_SHELL;
  private watched = "";
  private hasScreen = false;
  private number = 0;
  private inStep = false;
  /** We are sent screens of our own, and the room's are not for us. */
  private isDirect = false;
  private paused = false;
  /** Pending while a request for the screen is out. */
  private readonly asking = new Timer(() => this.ask());

  constructor(private readonly room: Room) {
    room.onEntered.listen(() => this.startOver());
    room.onFreshLink.listen((member) => {
      if (member === this.sandbox?.owner && (!this.inStep || this.isDirect)) this.startOver();
    });
  }

  watch(sandbox: Sandbox | undefined, shell = MAIN_SHELL): void {
    const watched = sandbox ? `${sandbox.owner.id} ${sandbox.id} ${shell}` : "";

    this.sandbox = sandbox;
    this.shell = shell;
    if (watched === this.watched) {
      this.ask();
      return;
    }
    this.watched = watched;
    this.hasScreen = false;
    this.gaps.forget();
    this.onCleared.emit();
    this.startOver();
  }

  /** For a display that has fallen behind: paint is skipped, and made up for on resuming. */
  setPaused(paused: boolean): void {
    if (paused === this.paused) return;
    this.paused = paused;
    this.startOver();
  }

  /** False if the owner cannot be reached. */
  requestScreen(): boolean {
    const fresh = !this.hasScreen;
    if (this.shell !== MAIN_SHELL) return this.request({ op: "screen", fresh });
    const owner = this.sandbox?.owner;
    return (
      !!owner &&
      this.room.send(owner, { kind: "screen_request", fields: { fresh, receipts: true } })
    );
  }

  take(frame: Frame): void {
    const { kind, fields, bytes } = frame;
    const shell = kind.startsWith("shell_") ? fields.integer("shell", -1) : MAIN_SHELL;
    const isDirect = kind === "shell_update" && fields.flag("direct");
    const receipt = fields.integer("receipt");
    const meaning = meaningOf(frame);

    if (fields.text("sandbox") !== this.sandbox?.id || shell !== this.shell) return;
    if (this.paused || (this.isDirect && !isDirect && meaning !== "screen")) return;
    if (receipt) this.request({ op: "receipt", receipt });
    if (meaning === "screen") {
      this.isDirect = isDirect;
      this.inStep = this.hasScreen = true;
      this.asking.stop();
    } else if (
      isDirect !== this.isDirect ||
      fields.integer(meaning === "paint" ? "base" : "number", -1) !== this.number
    ) {
      this.inStep = false;
    }
    this.ask();
    if (!this.inStep || meaning === "beat") return;
    this.number = fields.integer("number");
    this.onPaint.emit({
      cols: clamp(fields.integer("cols"), 2, TERM_COLS_MAX),
      rows: clamp(fields.integer("rows"), 1, TERM_ROWS_MAX),
      ...openPaint(harmlessPaint(bytes)),
    });
    this.gaps.takePaint(fields);
  }

  takeLines(frame: Frame): void {
    const { fields } = frame;

    if (fields.text("sandbox") === this.sandbox?.id && fields.integer("shell", -1) === this.shell)
      this.gaps.takeAnswer(frame);
  }

  private request(request: Record<string, unknown>): boolean {
    const { sandbox, shell } = this;
    const fields = { ...request, sandbox: sandbox?.id, shell };
    return !!sandbox && this.room.send(sandbox.owner, { kind: "shell_request", fields });
  }

  private startOver(): void {
    this.inStep = false;
    this.asking.stop();
    this.ask();
  }

  private ask(): void {
    if (this.inStep || this.paused || this.asking.pending) return;
    if (this.requestScreen()) this.asking.start(ASK_AGAIN_MS);
  }
}
