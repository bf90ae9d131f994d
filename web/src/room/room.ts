// One member's view of a room. Features hear of frames only here, once the sender's right is checked.
import { Signal } from "../base/signal";
import { cleanLine, Refusal } from "../base/text";
import { Timer } from "../base/timer";
import type { Card } from "../wire/card";
import { type Delivery, Envelope, type RefusalCode } from "../wire/envelope";
import { type Frame, type Kind, type OutgoingFrame, Route, routeOf } from "../wire/frame";
import type { Invite } from "../wire/invite";
import { type Id, type Identity, SECRET_SIZE } from "../wire/keys";
import { maySend } from "./authority";
import { Chat } from "./chat";
import { Custody, LINGER_MS, type Sandbox } from "./custody";
import { Flood } from "./flood";
import { type Member, Roster } from "./roster";
import { Streams } from "./streams";

const EARLY_BYTES_MAX = 32 * 1024 * 1024;

type Handler = (from: Member, delivery: Delivery) => void;

export class Room {
  readonly onTransmit = new Signal<[message: Uint8Array]>();
  readonly onRefused = new Signal<[code: RefusalCode, text: string]>();
  /** The founder has moved the room without us; `removed` if that was the purpose. */
  readonly onLeftBehind = new Signal<[founder: Member, removed: boolean]>();
  readonly onMoved = new Signal();
  readonly onEntered = new Signal<[isNewRoom: boolean]>();
  readonly onDisconnected = new Signal();
  /** The roster, the sandbox or a grant. */
  readonly onChanged = new Signal();
  readonly onLeft = new Signal<[member: Member, forGood: boolean]>();
  /** What was under way with this member may be lost, and a new link can now be tried. */
  readonly onFreshLink = new Signal<[Member]>();
  readonly onNotice = new Signal<[text: string, isError: boolean]>();

  readonly envelope: Envelope;
  readonly custody = new Custody(() => {
    this.onChanged.emit();
  });
  readonly roster = new Roster((member) => this.custody.hasDrive(member));
  readonly self: Member;
  readonly chat: Chat;
  readonly streams: Streams;
  connected = false;

  private readonly handlers = new Map<Kind, Handler[]>();
  private readonly floods = new WeakMap<Member, Flood>();
  private expectsNewRoom = true;
  private early: Delivery[] = [];
  private earlyBytes = 0;
  private readonly linger = new Timer(() => {
    for (const member of this.roster.present()) if (!member.reachable) this.left(member, false);
  });

  constructor(invite: Invite, identity: Identity, name: string) {
    this.envelope = new Envelope(invite, identity, name, {
      transmit: this.onTransmit.emit.bind(this.onTransmit),
      refused: this.onRefused.emit.bind(this.onRefused),
      arrived: this.arrived.bind(this),
      entered: this.entered.bind(this),
      deliver: this.deliver.bind(this),
      linkLost: this.linkLost.bind(this),
      left: (id) => {
        const member = this.roster.get(id);
        if (member) this.left(member, false);
      },
    });
    this.self = this.roster.seat(this.envelope.self);
    this.self.present = true;
    this.chat = new Chat(this);
    this.streams = new Streams(this);

    this.handle("bye", (from) => {
      this.left(from, true);
    });
    this.handle("notice", (from, { frame }) => {
      if (this.mayShow(from, frame.bytes)) this.notify(`${from.name}: ${cleanLine(frame.bytes)}`);
    });
    this.handle("status", (from, { frame }) => {
      this.custody.takeStatus(from, frame.fields);
    });
    this.handle("ruling", (_, { frame }) => {
      this.custody.takeRuling(frame.fields);
    });
    this.handle("kicked", (from, { frame }) => {
      this.onLeftBehind.emit(from, frame.fields.text("member") === this.self.id);
    });
    this.handle("move", (from, { frame }) => {
      this.move(from, frame);
    });
  }

  handle(kind: Kind, handler: Handler): void {
    this.handlers.set(kind, [...(this.handlers.get(kind) ?? []), handler]);
  }

  notify(text: string): void {
    this.onNotice.emit(text, false);
  }

  complain(text: string): void {
    this.onNotice.emit(text, true);
  }

  /** False while that member writes faster than anyone can read. */
  mayShow(from: Member, text: Uint8Array): boolean {
    const flood = this.floods.get(from) ?? new Flood();
    const verdict = from === this.self ? "show" : flood.judge(text.length, performance.now());

    this.floods.set(from, flood);
    if (verdict === "warn")
      this.complain(`${from.name} writes too fast to read, so some lines are left out.`);
    return verdict === "show";
  }

  /** Dropped while disconnected. */
  post(frame: OutgoingFrame): void {
    if (this.connected) this.envelope.post(frame);
  }

  /** False if the member cannot be reached just now. */
  send(to: Member, frame: OutgoingFrame): boolean {
    return this.connected && to.present && this.envelope.send(to.id, frame);
  }

  /** The same, for what the user has just asked for. */
  sendOrRefuse(to: Member, frame: OutgoingFrame): void {
    this.needConnection();
    if (!this.send(to, frame)) throw new Refusal(`${to.name} cannot be reached just now.`);
  }

  /** Someone to write to. A bare name does, with a notice, if its other bearers have left. */
  needReader(name: string): Member {
    const member = this.roster.lookUp(name) ? undefined : this.roster.successor(name);
    if (!member) return this.roster.need(name);
    if (!member.isToldAsNew)
      this.notify(
        `${member.name} is not the ${member.card.name} who was here before: this one has another key`,
      );
    member.isToldAsNew = true;
    return member;
  }

  needConnection(): void {
    if (!this.connected)
      throw new Refusal("Not connected just now. Try again when the room is back.");
  }

  /** The sandbox, if it is ready and its owner is here. */
  needSandbox(): Sandbox {
    const { sandbox, isAway } = this.custody;
    if (!sandbox)
      throw new Refusal("The room has no sandbox. A member in a terminal can start one.");
    if (!sandbox.ready) throw new Refusal("The sandbox is still starting. Try again soon.");
    if (isAway) throw new Refusal(`The sandbox's owner, ${sandbox.owner.name}, is away.`);
    return sandbox;
  }

  disconnected(): void {
    const wasConnected = this.connected;

    this.connected = false;
    this.linger.stop();
    this.envelope.disconnected();
    this.custody.disconnected();
    this.streams.lose();
    for (const member of this.roster.known()) member.reachable = false;
    if (wasConnected) this.onDisconnected.emit();
  }

  private entered(): void {
    const isNewRoom = this.expectsNewRoom;
    const early = this.early.splice(0);

    this.earlyBytes = 0;
    this.connected = this.self.reachable = true;
    this.expectsNewRoom = false;
    this.linger.start(LINGER_MS);
    // The authors come first, so that twins have their suffix from the first line.
    for (const { from } of early) this.authorOf(from);
    for (const delivery of early) this.deliver(delivery);
    this.custody.entered(this.roster.present().length === 1);
    this.onEntered.emit(isNewRoom);
    this.onChanged.emit();
  }

  private authorOf(card: Card): Member {
    return this.roster.get(card.id) ?? this.roster.seat(card);
  }

  private deliver(delivery: Delivery): void {
    const { kind, bytes } = delivery.frame;
    if (!this.connected) {
      this.earlyBytes += bytes.buffer.byteLength;
      if (this.earlyBytes <= EARLY_BYTES_MAX) this.early.push(delivery);
      return;
    }
    const from = this.authorOf(delivery.from);
    if (routeOf(kind) !== Route.Chat && !from.present) return;
    if (maySend(from, kind, this.envelope.invite.founder, this.custody.sandbox?.owner))
      for (const handler of this.handlers.get(kind) ?? []) handler(from, delivery);
  }

  private arrived(card: Card): void {
    const before = this.roster.get(card.id);
    const formerName = before?.card.name === card.name ? undefined : before?.name;
    const member = this.roster.seat(card);
    const wasPresent = member.present;

    if (formerName) this.notify(`${formerName} is now called ${member.name}`);
    // Whoever enters holds the present secret, even if they missed the move that made it.
    member.excluded = false;
    member.present = member.reachable = true;
    if (!this.connected) return;
    if (!wasPresent) this.notify(`${member.name} joined`);
    this.greet(member);
    this.onChanged.emit();
    this.onFreshLink.emit(member);
  }

  /** With no sandbox, the member with the smallest id says so, and the newcomer need not wait. */
  private greet(newcomer: Member): void {
    const isFirst = this.roster
      .known()
      .every((member) => member === newcomer || !member.reachable || member.id >= this.self.id);
    if (isFirst && !this.custody.sandbox && this.custody.isKnown)
      this.post({ kind: "status", fields: { state: "stopped" } });
  }

  private left(member: Member, forGood: boolean): void {
    const wasPresent = member.present;

    member.present = member.reachable = false;
    if (!wasPresent && !forGood) return;
    member.mayReturn = !forGood;
    this.streams.lose(member);
    if (wasPresent && !member.excluded)
      this.notify(`${member.name} ${forGood ? "left" : "lost the connection"}`);
    this.custody.left(member, forGood);
    this.onLeft.emit(member, forGood);
    this.onChanged.emit();
  }

  private linkLost(id: Id): void {
    const member = this.roster.get(id);
    if (!member) return;
    this.streams.lose(member);
    // This comes from inside the link's own code, which must finish before anyone sends again.
    queueMicrotask(() => {
      if (this.connected && member.reachable) this.onFreshLink.emit(member);
    });
  }

  private move(founder: Member, { fields, bytes: secret }: Frame): void {
    if (secret.length !== SECRET_SIZE) return;
    const staying = new Set(fields.list("members"));
    const kicked = this.roster.nameOf(fields.text("kicked"));

    this.send(founder, { kind: "moved" });
    // From here on, nothing more is posted where the kicked member can read it.
    this.disconnected();
    this.notify(`${founder.name} removed ${kicked}; the room has a new invite`);
    for (const member of this.roster.known()) {
      if (member === this.self || member.excluded || staying.has(member.id)) continue;
      member.excluded = true;
      this.left(member, true);
    }
    this.envelope.move(secret.slice());
    this.expectsNewRoom = true;
    this.onMoved.emit();
  }
}
