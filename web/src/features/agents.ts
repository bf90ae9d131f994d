// Asking agents, giving them tasks through the sandbox's owner, and following their replies.
import { utf8 } from "../base/bytes";
import { Signal } from "../base/signal";
import { LIMITS } from "../base/tables";
import { clean, cleanLine, Refusal, sizeText, splitWord } from "../base/text";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import type { Fields } from "../wire/frame";
import type { Changes } from "./changes";
import type { Tasks } from "./tasks";

const PREVIEW_MAX = 16384;

export class Agents {
  /** The reply so far; undefined once there is nothing to show. */
  readonly onPreview = new Signal<[agent: Member, text: string | undefined]>();

  private readonly typing = new Set<Member>();

  constructor(
    private readonly room: Room,
    private readonly changes: Changes,
    private readonly tasks: Tasks,
  ) {
    room.handle("typing", (from, { frame }) => {
      this.takeTyping(from, frame.fields);
    });
    room.handle("preview", (from, { frame }) => {
      this.typing.add(from);
      this.onPreview.emit(from, clean(frame.bytes.subarray(-PREVIEW_MAX)));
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
    if (/^gate( all| risky)?$/.test(word))
      throw new Refusal("/ai gate is for the sandbox's owner, and needs hackhouse in a terminal.");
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
    if (word === "confirm" || word === "refuse")
      this.tasks.answer(this.tasks.seenHeld(agent, word), word);
    else if (word === "cancel") this.cancel(agent);
    else if (word === "models") this.ask(agent, "models");
    else this.request(agent, rest, `/ai ${args.trim()}`);
  }

  private cancel(agent: Member): void {
    const { custody } = this.room;

    this.ask(agent, "cancel");
    // A task that waits for its turn is known to the owner alone.
    if (custody.hasDrive(agent) && (this.tasks.isAtWork(agent) || !this.typing.has(agent)))
      this.tasks.cancelAny(agent);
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
        ((word === "confirm" || word === "refuse") && this.tasks.heldFor(agent) !== undefined) ||
        (word === "cancel" && (this.tasks.isAtWork(agent) || this.typing.has(agent))),
    );
    const able = agents.find((agent) => word.startsWith("!") && custody.mayTask(self, agent));

    if (rival) throw new Refusal(`Several agents are at work. Name one: /ai ${rival.name} ${word}`);
    return concerned ?? able ?? agents[0];
  }

  private ask(agent: Member, op: string, bytes?: Uint8Array): void {
    this.room.sendOrRefuse(agent, { kind: "ask", fields: { op }, bytes });
  }

  private request(agent: Member, text: string, line: string): void {
    const isTask = text.startsWith("!");
    const bytes = utf8(isTask ? text.slice(1).trim() : text);

    if (isTask && bytes.length > LIMITS.TASK_TEXT_MAX)
      throw new Refusal(`Not sent: a task has at most ${sizeText(LIMITS.TASK_TEXT_MAX)}.`);
    this.room.needConnection();
    this.room.chat.say(line);
    if (isTask && this.room.custody.mayTask(this.room.self, agent)) this.tasks.start(agent, bytes);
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
}
