// Following agents' tasks as the sandbox's owner tells of them, and ruling on held commands.
import { toHex } from "../base/bytes";
import { Signal } from "../base/signal";
import { clean, cleanLine, Refusal } from "../base/text";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import type { Fields, Frame } from "../wire/frame";
import { hash, type Id } from "../wire/keys";

const OUTPUT_MAX = 16384;
const FOLLOWED_MAX = 256;
/** How long it takes to notice that one held step has given way to another. */
const NOTICING_MS = 5000;

/** Commands that were held for a confirmation, and what has become of them. */
export interface Held {
  task: Id;
  agent: Member;
  asker: Id;
  reason: string;
  commands: string;
  /** Computed here, so that a confirmation covers exactly what was shown. */
  hash: string;
  /** False under an owner that can only stop the whole task. */
  canRefuse: boolean;
  /** It is "answered" from our own answer until the owner's word on it. */
  state: "waiting" | "answered" | "running" | "ended";
  /** Once it has ended: how. */
  outcome?: string;
}

/** What a task did to files. A binary file has -1 for both counts. */
export interface Changed {
  files: { path: string; added: number; removed: number }[];
  /** Files past those listed. */
  more: number;
}

/** Undefined if the owner did not look, which is not the same as no change. */
function changedIn(fields: Fields): Changed | undefined {
  const count = (lines: unknown) => (Number.isSafeInteger(lines) ? Number(lines) : -1);
  const files = fields.list("changed").flatMap((row) => {
    const [path, added, removed] = Array.isArray(row) ? (row as unknown[]) : [];
    if (typeof path !== "string") return [];
    return [{ path: cleanLine(path), added: count(added), removed: count(removed) }];
  });
  return fields.has("changed") ? { files, more: Math.max(0, fields.integer("more")) } : undefined;
}

/** As in "the task is done". */
function stateText(fields: Fields): string {
  const state = cleanLine(fields.text("state"), 16);
  const text = cleanLine(fields.text("text"));
  return `${state === "done" ? "is done" : state}${text && `: ${text}`}`;
}

const isPending = ({ state }: Held) => state === "waiting" || state === "answered";

export class Tasks {
  /** It is new, or its state is. */
  readonly onHeld = new Signal<[Held]>();
  readonly onFailure = new Signal<[text: string, output: string]>();
  readonly onChanged = new Signal<[Changed]>();

  /** Of tasks that have not ended. */
  private held: Held[] = [];
  private readonly working = new Set<Member>();
  private readonly answered = new WeakSet<Held>();
  private unsureUntil = 0;

  constructor(private readonly room: Room) {
    room.handle("task", (owner, { frame }) => this.take(owner, frame));
    room.onChanged.listen(() => {
      const hasDrive = (agent: Member) => room.custody.hasDrive(agent);

      for (const agent of this.working) if (!hasDrive(agent)) this.working.delete(agent);
      for (const held of this.held)
        if (!hasDrive(held.agent))
          this.move(held, "ended", "The task stopped: its agent has no drive");
    });
    // An answer may have been lost with the link.
    room.onFreshLink.listen((member) => {
      if (member === room.custody.sandbox?.owner) this.askAgain();
    });
    room.onEntered.listen(() => this.askAgain());
  }

  isAtWork(agent: Member): boolean {
    return this.working.has(agent);
  }

  heldFor(agent: Member): Held | undefined {
    return this.held.find((held) => held.agent === agent && isPending(held));
  }

  mayConfirm(held: Held): boolean {
    return held.asker === this.room.self.id;
  }

  start(agent: Member, text: Uint8Array): void {
    this.tellOwner(agent, { op: "start" }, text);
  }

  /** A typed answer names no step, so it may have been meant for the one before. */
  seenHeld(agent: Member, word: string): Held {
    const held = this.heldFor(agent);
    const isUnsure = performance.now() < this.unsureUntil;

    if (!held) throw new Refusal("Nothing waits for a confirmation.");
    this.unsureUntil = 0;
    if (isUnsure)
      throw new Refusal(
        `Another step has just taken that one's place. Read it, then ${word} again.`,
      );
    return held;
  }

  /** For that step of that task, and no other. */
  answer(held: Held, op: "confirm" | "refuse" | "cancel"): void {
    if (op === "refuse" && !held.canRefuse)
      throw new Refusal("The owner's hackhouse cannot refuse one step. /ai cancel stops the task.");
    this.tellOwner(held.agent, { op, task: held.task, hash: held.hash });
    this.answered.add(held);
    if (this.mayConfirm(held)) this.move(held, "answered");
  }

  /** Whichever the owner finds first. */
  cancelAny(agent: Member): void {
    const held = this.heldFor(agent);

    this.tellOwner(agent, { op: "cancel" });
    if (held) this.answered.add(held);
  }

  /** For when this page is out of the room, and will hear no more. */
  abandon(): void {
    for (const held of this.held) this.move(held, "ended", "You are out of the room");
  }

  private askAgain(): void {
    for (const held of this.held) if (held.state === "answered") this.move(held, "waiting");
  }

  private tellOwner(agent: Member, request: Record<string, unknown>, bytes?: Uint8Array): void {
    const fields = { ...request, agent: agent.id };
    this.room.sendOrRefuse(this.room.needSandbox().owner, { kind: "task_request", fields, bytes });
  }

  private move(held: Held, state: Held["state"], outcome?: string): void {
    if (isPending(held) && !this.answered.has(held))
      this.unsureUntil = performance.now() + NOTICING_MS;
    held.state = state;
    held.outcome = outcome;
    if (state === "ended") this.held = this.held.filter((other) => other !== held);
    this.onHeld.emit(held);
  }

  /** A recap repeats the last word on a task, for those who have just entered. */
  private take(owner: Member, frame: Frame): void {
    const isRecap = frame.fields.text("op") === "recap";
    const fields = isRecap ? frame.fields.object("of") : frame.fields;
    const agent = this.room.roster.get(fields.text("agent"));
    const op = fields.text("op");

    if (!agent || !["state", "held", "note"].includes(op)) return;
    // The owner wrote it, and may speak for an agent alone.
    if (!agent.agent) {
      this.room.notify(`${owner.name}: ${agent.name} ${cleanLine(fields.text("text"))}`);
      return;
    }
    const hasEnded = op === "state" && fields.text("state") !== "started";
    const ofTask = this.held.filter(({ task }) => task === fields.text("task"));
    const news = op === "held" ? this.heldIn(agent, fields, frame.bytes) : undefined;

    if (isRecap && ofTask.some((held) => isPending(held) && held.hash === news?.hash)) return;
    for (const held of ofTask) {
      if (hasEnded) this.move(held, "ended", `The task ${stateText(fields)}`);
      else if (isPending(held)) this.move(held, "running");
    }
    if (!hasEnded) this.working.add(agent);
    else if (!isRecap || ofTask.length) this.working.delete(agent);
    if (news) this.hold(news);
    else if (!isRecap) this.tell(agent, op, fields);
  }

  private heldIn(agent: Member, fields: Fields, bytes: Uint8Array): Held {
    return {
      task: fields.text("task"),
      agent,
      asker: fields.text("asker"),
      reason: cleanLine(fields.text("reason")),
      commands: clean(bytes),
      hash: toHex(hash(32, bytes)),
      canRefuse: fields.flag("can_refuse"),
      state: "waiting",
    };
  }

  private hold(held: Held): void {
    // An agent has one task at a time, so the end of any other was missed.
    for (const other of this.held)
      if (other.agent === held.agent && other.task !== held.task)
        this.move(other, "ended", "The task has ended");
    this.held = [...this.held, held].slice(-FOLLOWED_MAX);
    this.onHeld.emit(held);
  }

  private tell(agent: Member, op: string, fields: Fields): void {
    const isNote = op === "note";
    const line = isNote
      ? `${agent.name} ${cleanLine(fields.text("text"))}`
      : `${agent.name}'s task ${stateText(fields)}`;
    const changed = isNote ? undefined : changedIn(fields);

    if (isNote ? fields.flag("failed") : fields.text("state") === "failed")
      this.onFailure.emit(line, clean(fields.text("output").slice(-OUTPUT_MAX)).trimEnd());
    else this.room.notify(line);
    if (changed) this.onChanged.emit(changed);
  }
}
