// Which shells this member watches, and who watches and types in each. As src/sandbox/watching.c.
import { Signal } from "../base/signal";
import { fold, Refusal } from "../base/text";
import { MAIN_SHELL, type Sandbox, type ShellEntry } from "../room/custody";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import { Fields, type Frame } from "../wire/frame";
import type { Id } from "../wire/keys";
import { PAINT_KINDS, Viewer } from "./viewer";

export interface Spot {
  sandbox: Id;
  shell: number;
}

export class Watching {
  /** The shells, their marks or their people. */
  readonly onChanged = new Signal();
  /** Another shell is about to be the one that keys go to. */
  readonly onSwitching = new Signal<[isChosen: boolean]>();
  /** The owner has sent paint. */
  readonly onHeard = new Signal<[owner: Member]>();
  /** A program has written to the clipboard. */
  readonly onCopy = new Signal<[shell: number, bytes: Uint8Array]>();

  readonly frontViewer: Viewer;
  readonly besideViewer: Viewer;
  front = MAIN_SHELL;
  beside: number | undefined;
  /** The two trade roles and keep their places. */
  isFrontOnRight = false;
  followed: Member | undefined;
  /** Where this tab was before a reload. */
  resumesAt: Spot | undefined;

  private watched = "";
  private window: { cols?: number; rows?: number } = {};
  private fitsTwo = true;
  private uses = new Map<Id, Fields>();
  private readonly unseen = new Set<number>();
  private told = "";

  constructor(private readonly room: Room) {
    // Before the viewers: the owner must paint on from the screen that they ask for.
    room.onEntered.listen(() => this.tellOwner(true));
    room.onFreshLink.listen((member) => this.tellOwner(member === this.sandbox?.owner));
    this.frontViewer = new Viewer(room);
    this.besideViewer = new Viewer(room);

    room.onChanged.listen(() => this.followSandbox());
    for (const kind of PAINT_KINDS) {
      room.handle(kind, (owner, { frame }) => {
        this.onHeard.emit(owner);
        this.frontViewer.take(frame);
        this.besideViewer.take(frame);
      });
    }
    room.handle("shell_news", (owner, { frame }) => this.takeNews(owner, frame));
    room.handle("shell_uses", (_, { frame }) => this.takeUses(frame.fields));
  }

  /** If it is ready. */
  get sandbox(): Sandbox | undefined {
    const { sandbox } = this.room.custody;
    return sandbox?.ready ? sandbox : undefined;
  }

  get shells(): ShellEntry[] {
    return this.sandbox?.shells ?? [];
  }

  get own(): ShellEntry | undefined {
    return this.shells.find(({ of }) => of === this.room.self.id);
  }

  get spot(): Spot | undefined {
    return this.sandbox ? { sandbox: this.sandbox.id, shell: this.front } : this.resumesAt;
  }

  /** A narrow window keeps the choice, and shows one shell. */
  get shownBeside(): ShellEntry | undefined {
    return this.fitsTwo ? this.entry(this.beside) : undefined;
  }

  entry(number: number | undefined): ShellEntry | undefined {
    return this.shells.find((shell) => shell.number === number);
  }

  need(name: string): ShellEntry {
    this.room.needSandbox();
    const shell = this.shells.find((entry) => fold(entry.name) === fold(name));
    if (!shell) throw new Refusal(`There is no shell called '${name}'; /shell lists them.`);
    return shell;
  }

  hasUnseenOutput(shell: number): boolean {
    return this.unseen.has(shell);
  }

  /** Whoever types is not also counted as watching. */
  peopleIn(shell: number): { typing: Member[]; watching: Member[] } {
    const present = this.room.roster.present();
    const typing = present.filter(({ id }) => this.uses.get(id)?.integer("types", -1) === shell);
    const watching = present.filter(
      (member) => !member.agent && this.watchedBy(member) === shell && !typing.includes(member),
    );
    return { typing, watching };
  }

  choose(shell: number, isChosen = true): void {
    this.followed = undefined;
    this.bringToFront(shell, isChosen);
  }

  step(by: 1 | -1): void {
    const { shells } = this;
    const at = shells.findIndex(({ number }) => number === this.front);
    const next = shells.at((at + by) % shells.length);
    if (next) this.choose(next.number);
  }

  putBeside(shell: number | undefined): void {
    if (shell === this.front) throw new Refusal("That shell is in front already; name another.");
    if (shell !== undefined && !this.fitsTwo) throw new Refusal("Two shells need a wider window.");
    this.beside = shell;
    this.isFrontOnRight = false;
    this.update();
  }

  follow(member: Member | undefined): void {
    this.followed = member;
    this.keepFollowing();
  }

  setFitsTwo(fitsTwo: boolean): void {
    this.fitsTwo = fitsTwo;
    this.update();
  }

  /** For a shell that fits its smallest watcher. */
  setWindow(cols: number, rows: number): void {
    this.window = { cols, rows };
    this.tellOwner();
  }

  private watchedBy(member: Member): number {
    if (member === this.room.self) return this.front;
    return this.entry(this.uses.get(member.id)?.integer("watches"))?.number ?? MAIN_SHELL;
  }

  private tellOwner(isDue = false): void {
    const { sandbox, shownBeside } = this;
    if (!sandbox || sandbox.hasOneShellOnly) return;
    const also = shownBeside && [shownBeside.number];
    const fields = { op: "watch", sandbox: sandbox.id, shell: this.front, also, ...this.window };
    const text = JSON.stringify(fields);

    if (isDue || text !== this.told)
      this.told = this.room.send(sandbox.owner, { kind: "shell_request", fields }) ? text : "";
  }

  private update(): void {
    const { sandbox, shownBeside } = this;

    for (const shell of this.unseen)
      if (shell === this.front || shell === shownBeside?.number || !this.entry(shell))
        this.unseen.delete(shell);
    this.tellOwner();
    this.frontViewer.watch(sandbox, this.front);
    this.besideViewer.watch(shownBeside && sandbox, this.beside);
    this.onChanged.emit();
  }

  private bringToFront(shell: number, isChosen: boolean): void {
    if (shell !== this.front && this.entry(shell)) {
      this.onSwitching.emit(isChosen);
      if (shell === this.beside) {
        this.beside = this.front;
        this.isFrontOnRight = !this.isFrontOnRight;
      }
      this.front = shell;
    }
    if (!this.entry(this.beside)) this.beside = undefined;
    this.update();
  }

  private followSandbox(): void {
    const { sandbox, resumesAt } = this;
    const watched = sandbox ? sandbox.owner.id + sandbox.id : "";

    if (watched !== this.watched) {
      this.watched = watched;
      this.front = resumesAt && resumesAt.sandbox === sandbox?.id ? resumesAt.shell : MAIN_SHELL;
      this.beside = this.resumesAt = undefined;
      this.told = "";
      this.uses.clear();
      this.unseen.clear();
    }
    this.bringToFront((this.entry(this.front) ?? this.own)?.number ?? MAIN_SHELL, false);
  }

  private keepFollowing(): void {
    this.bringToFront(this.followed?.present ? this.watchedBy(this.followed) : this.front, false);
  }

  private takeNews(owner: Member, frame: Frame): void {
    const { fields } = frame;
    const shell = this.entry(fields.integer("shell", -1));

    if (!shell || fields.text("sandbox") !== this.sandbox?.id) return;
    if (fields.text("op") === "shown" && shell.number !== this.front) {
      const which = shell.of === this.room.self.id ? "your own shell" : `the shell ${shell.name}`;

      this.room.notify(`${owner.name} took you to ${which}`);
      this.choose(shell.number, false);
    } else if (fields.text("op") === "active") {
      this.unseen.add(shell.number);
      this.update();
    } else if (fields.text("op") === "lines") {
      this.frontViewer.takeLines(frame);
      this.besideViewer.takeLines(frame);
    } else if (fields.text("op") === "copy") {
      this.onCopy.emit(shell.number, frame.bytes);
    }
  }

  private takeUses(fields: Fields): void {
    const uses = fields.text("sandbox") === this.sandbox?.id ? fields.list("members") : [];

    this.uses = new Map(uses.map((use) => new Fields(use)).map((use) => [use.text("member"), use]));
    this.keepFollowing();
  }
}
