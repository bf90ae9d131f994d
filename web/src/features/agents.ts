// Asking agents, giving them tasks through the sandbox's owner, and following what they do.
import { toHex, utf8 } from "../base/bytes";
import { Signal } from "../base/signal";
import { clean, cleanLine, Refusal, sizeText, splitWord } from "../base/text";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import type { Fields, Frame } from "../wire/frame";
import { hash, type Id } from "../wire/keys";
import type { Changes } from "./changes";

const TASK_MAX = 65536;
const PREVIEW_MAX = 16384;
const OUTPUT_MAX = 16384;
/** How long it takes to notice that one held step has given way to another. */
const NOTICING_MS = 5000;

/** Commands that wait for a confirmation. */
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

export class Agents {
  /** The reply so far; undefined once there is nothing to show. */
  readonly onPreview = new Signal<[agent: Member, text: string | undefined]>();
  readonly onHeld = new Signal<[Held]>();
  readonly onReleased = new Signal<[Held]>();
  readonly onFailure = new Signal<[text: string, output: string]>();
  readonly onChanged = new Signal<[Changed]>();

  private readonly typing = new Set<Member>();
  private readonly held = new Map<Member, Held>();
  private readonly tasked = new Set<Member>();
  private readonly answered = new WeakSet<Held>();
  private unsureUntil = 0;

  constructor(
    private readonly room: Room,
    private readonly changes: Changes,
  ) {
    room.handle("typing", (from, { frame }) => {
      this.takeTyping(from, frame.fields);
    });
    room.handle("preview", (from, { frame }) => {
      this.typing.add(from);
      this.onPreview.emit(from, clean(frame.bytes.subarray(-PREVIEW_MAX)));
    });
    room.handle("task", (_, { frame }) => {
      this.takeTask(frame);
    });
    room.chat.onLine.listen(({ from }) => {
      if (this.typing.has(from)) this.onPreview.emit(from, "");
    });
    room.onLeft.listen((member) => {
      this.stopTyping(member);
    });
    room.onDisconnected.listen(() => {
      for (const agent of this.typing) this.stopTyping(agent);
    });
    room.onChanged.listen(() => {
      for (const agent of this.tasked) if (!room.custody.hasDrive(agent)) this.endTask(agent);
    });
  }

  /** What follows /ai. */
  command(args: string): void {
    const [first, afterFirst] = splitWord(args);
    const { roster } = this.room;
    const named = roster.lookUp(first) ?? roster.lookUp(first.replace(/[:,]$/, ""));
    const rest = (named?.agent ? afterFirst : args).trim();
    const word = rest.toLowerCase();

    if (!rest || rest === "!") throw new Refusal("Usage: /ai [NAME] QUESTION, or /ai [NAME] !TASK");
    if (/^(start( \S+){0,3}|stop)$/.test(word))
      throw new Refusal(
        "An agent is started and stopped from a terminal, on the machine it runs on.",
      );
    if (word === "list") {
      for (const agent of named?.agent ? [named] : this.present()) this.ask(agent, "list");
      return;
    }
    // The owner answers these, so the agent need not be here.
    if (word === "diff" || word === "undo") {
      this.changes[word === "diff" ? "showTask" : "undo"](named?.agent ? named : undefined);
      return;
    }
    const agent = named?.agent ? named : this.choose(word);
    if (word === "confirm" || word === "refuse") this.answer(this.seenHeld(agent, word), word);
    else if (word === "cancel") this.cancel(agent);
    else if (word === "models") this.ask(agent, "models");
    else this.request(agent, rest, `/ai ${args.trim()}`);
  }

  mayConfirm(held: Held): boolean {
    return held.asker === this.room.self.id;
  }

  answer(held: Held, op: "confirm" | "refuse"): void {
    if (op === "refuse" && !held.canRefuse)
      throw new Refusal("The owner's hackhouse cannot refuse one step. /ai cancel stops the task.");
    this.tellOwner(held.agent, { op, task: held.task, hash: held.hash });
    this.answered.add(held);
  }

  cancel(agent: Member): void {
    const { custody } = this.room;
    const held = this.held.get(agent);

    if (held) this.answered.add(held);
    this.ask(agent, "cancel");
    // A task that waits for its turn is known to the owner alone.
    if (custody.hasDrive(agent) && (this.tasked.has(agent) || !this.typing.has(agent)))
      this.tellOwner(agent, { op: "cancel" });
  }

  /** A typed answer names no step, so it may have been meant for the one before. */
  private seenHeld(agent: Member, word: string): Held {
    const held = this.held.get(agent);
    const isUnsure = performance.now() < this.unsureUntil;

    if (!held) throw new Refusal("Nothing waits for a confirmation.");
    this.unsureUntil = 0;
    if (isUnsure)
      throw new Refusal(
        `Another step has just taken that one's place. Read it, then ${word} again.`,
      );
    return held;
  }

  private present(): [Member, ...Member[]] {
    const [first, ...others] = this.room.roster.present().filter((member) => member.agent);
    if (!first) throw new Refusal("No agent is here. A member in a terminal can type /ai start.");
    return [first, ...others];
  }

  /** With no name given: the one that is concerned, or else the first by name. */
  private choose(word: string): Member {
    const { custody, self } = this.room;
    const agents = this.present().sort((a, b) => (a.name < b.name ? -1 : 1));
    const [concerned, rival] = agents.filter(
      (agent) =>
        ((word === "confirm" || word === "refuse") && this.held.has(agent)) ||
        (word === "cancel" && (this.tasked.has(agent) || this.typing.has(agent))),
    );
    const able = agents.find((agent) => word.startsWith("!") && custody.mayTask(self, agent));

    if (rival) throw new Refusal(`Several agents are at work. Name one: /ai ${rival.name} ${word}`);
    return concerned ?? able ?? agents[0];
  }

  private ask(agent: Member, op: string, bytes?: Uint8Array): void {
    this.room.sendOrRefuse(agent, { kind: "ask", fields: { op }, bytes });
  }

  private tellOwner(agent: Member, request: Record<string, unknown>, bytes?: Uint8Array): void {
    const fields = { ...request, agent: agent.id };
    this.room.sendOrRefuse(this.room.needSandbox().owner, { kind: "task_request", fields, bytes });
  }

  private request(agent: Member, text: string, line: string): void {
    const isTask = text.startsWith("!");
    const bytes = utf8(isTask ? text.slice(1).trim() : text);

    if (isTask && bytes.length > TASK_MAX)
      throw new Refusal(`Not sent: a task has at most ${sizeText(TASK_MAX)}.`);
    this.room.needConnection();
    this.room.chat.say(line);
    if (isTask && this.room.custody.mayTask(this.room.self, agent))
      this.tellOwner(agent, { op: "start" }, bytes);
    else this.ask(agent, isTask ? "task" : "question", bytes);
  }

  private takeTyping(agent: Member, fields: Fields): void {
    const failure = cleanLine(fields.text("failure"));

    if (fields.flag("on")) {
      this.typing.add(agent);
      this.onPreview.emit(agent, "");
    } else {
      this.stopTyping(agent);
    }
    if (failure && fields.text("asker") === this.room.self.id)
      this.room.complain(`${agent.name}: ${failure}`);
    else if (failure) this.room.notify(`${agent.name}: ${failure}`);
  }

  private stopTyping(agent: Member): void {
    if (this.typing.delete(agent)) this.onPreview.emit(agent, undefined);
  }

  private release(agent: Member): void {
    const held = this.held.get(agent);
    this.held.delete(agent);
    if (held && !this.answered.has(held)) this.unsureUntil = performance.now() + NOTICING_MS;
    if (held) this.onReleased.emit(held);
  }

  private endTask(agent: Member): void {
    this.release(agent);
    this.tasked.delete(agent);
  }

  private takeTask({ fields, bytes }: Frame): void {
    const agent = this.room.roster.get(fields.text("agent"));
    const op = fields.text("op");
    const text = cleanLine(fields.text("text"));

    if (!agent || !["state", "held", "note"].includes(op)) return;
    // The owner wrote it, and may speak for an agent alone.
    if (!agent.agent) {
      this.room.notify(
        `${this.room.custody.sandbox?.owner.name ?? "someone"}: ${agent.name} ${text}`,
      );
      return;
    }
    this.release(agent);
    this.tasked.add(agent);
    if (op === "note" && fields.flag("failed")) {
      const output = clean(fields.text("output").slice(-OUTPUT_MAX));
      this.onFailure.emit(`${agent.name} ${text}`, output.trimEnd());
    } else if (op === "note") {
      this.room.notify(`${agent.name} ${text}`);
    } else if (op === "state") {
      const state = cleanLine(fields.text("state"), 16);
      const verb = state === "done" ? "is done" : state;
      const line = `${agent.name}'s task ${verb}${text && `: ${text}`}`;
      const changed = changedIn(fields);
      if (state !== "started") this.endTask(agent);
      if (state === "failed") this.onFailure.emit(line, "");
      else this.room.notify(line);
      if (changed) this.onChanged.emit(changed);
    } else {
      const held = {
        task: fields.text("task"),
        agent,
        asker: fields.text("asker"),
        reason: cleanLine(fields.text("reason")),
        commands: clean(bytes),
        hash: toHex(hash(32, bytes)),
        canRefuse: fields.flag("can_refuse"),
      };
      this.held.set(agent, held);
      this.onHeld.emit(held);
    }
  }
}
