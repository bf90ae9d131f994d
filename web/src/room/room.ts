// One member's view of a room. Features hear of frames only here, once the sender's right is checked.
import { fromHex, toHex, unlessMalformed } from "../base/bytes";
import { Signal } from "../base/signal";
import { cleanLine, Refusal } from "../base/text";
import { Timer } from "../base/timer";
import type { Card } from "../wire/card";
import { type Delivery, Envelope, type RefusalCode } from "../wire/envelope";
import { Fields, type Frame, type Kind, type OutgoingFrame, Route, routeOf } from "../wire/frame";
import type { Invite } from "../wire/invite";
import { type Id, type Identity, isId, SECRET_SIZE } from "../wire/keys";
import { MemberList, type Standing } from "../wire/member-list";
import { isSpeech, maySend } from "./authority";
import { Chat } from "./chat";
import { Custody, LINGER_MS, type Sandbox } from "./custody";
import { Entering } from "./entering";
import { Flood } from "./flood";
import { type Member, Roster } from "./roster";
import { Streams } from "./streams";

const EARLY_BYTES_MAX = 32 * 1024 * 1024;
const BYE_MS = 2000;
/** The founder's word on where the room is counts before this member is in it. */
const FOR_THE_DOOR: Kind[] = ["answer", "move", "kicked", "members"];
const MOVES = new Map([
  ["new", "has changed the invite"],
  ["lock", "has locked the room: guests now wait to be let in"],
  ["unlock", "has unlocked the room"],
  ["stranger", "has moved the room, as someone who was not let in had its secret"],
  ["admit", "has let you in"],
  ["follow", "moved the room while you were away"],
]);

/** What lets a tab come back in after a reload, though the founder is away. In hex. */
export interface Membership {
  secret: string;
  list?: string;
  founderHasLeft: boolean;
}

/** A state or a pin is told again to whoever enters. */
export type NoticeKind = "news" | "error" | "state" | "pin";

type Handler = (from: Member, delivery: Delivery) => void;

export class Room {
  readonly onTransmit = new Signal<[message: Uint8Array]>();
  readonly onRefused = new Signal<[code: RefusalCode, text: string]>();
  readonly onMoved = new Signal();
  readonly onEntered = new Signal<[isNewRoom: boolean]>();
  readonly onDisconnected = new Signal();
  /** The roster, the sandbox or a grant. */
  readonly onChanged = new Signal();
  readonly onLeft = new Signal<[member: Member, forGood: boolean]>();
  /** What was under way with this member may be lost, and a new link can now be tried. */
  readonly onFreshLink = new Signal<[Member]>();
  readonly onNotice = new Signal<[text: string, kind: NoticeKind]>();

  readonly envelope: Envelope;
  readonly custody = new Custody(() => {
    this.onChanged.emit();
  });
  readonly roster = new Roster((member) => this.custody.hasDrive(member));
  readonly self: Member;
  readonly chat: Chat;
  readonly streams: Streams;
  readonly entering = new Entering(this);
  list: MemberList;
  /** In the room, and not just on its relay. */
  connected = false;

  private readonly handlers = new Map<Kind, Handler[]>();
  private readonly floods = new WeakMap<Member, Flood>();
  private expectsNewRoom = true;
  private hasBeenIn = false;
  /** What came before we were in. */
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
      entered: () => this.entering.begin(this.hasBeenIn && this.expectsNewRoom),
      warn: this.notify.bind(this),
      deliver: this.deliver.bind(this),
      linkLost: this.linkLost.bind(this),
      left: (id) => {
        const member = this.roster.get(id);
        if (!member) return;
        member.isOnRelay = false;
        this.left(member, false);
        if (id === invite.founder) this.entering.founderChanged();
      },
    });
    this.list = new MemberList(invite.founder);
    this.self = this.roster.seat(this.envelope.self);
    this.self.present = true;
    this.chat = new Chat(this);
    this.streams = new Streams(this);

    this.handle("bye", (from) => {
      if (from.id === invite.founder) this.entering.founderSaidBye();
      this.left(from, true);
      setTimeout(() => this.followBye(from), BYE_MS);
    });
    this.handle("notice", (from, { frame }) => {
      if (this.mayShow(from, frame.bytes)) this.notify(`${from.name}: ${cleanLine(frame.bytes)}`);
    });
    this.handle("status", (from, { frame }) => {
      this.custody.takeStatus(from, this.standingOf(from).mayOwn ? frame.fields : new Fields({}));
    });
    this.handle("ruling", (_, { frame }) => {
      this.custody.takeRuling(frame.fields);
    });
    this.handle("kicked", (_, { frame }) => this.entering.takeKicked(frame));
    this.handle("answer", (_, { frame }) => this.entering.takeAnswer(frame));
    this.handle("members", (_, { frame }) => this.takeList(frame.bytes));
    this.handle("move", (from, { frame }) => {
      this.move(from, frame);
    });
  }

  get membership(): Membership {
    const { envelope, list, entering } = this;
    return {
      secret: toHex(envelope.secret),
      list: list.bytes && toHex(list.bytes),
      founderHasLeft: entering.founderHasLeft,
    };
  }

  /** Before the first connection. */
  resume({ secret, list, founderHasLeft }: Membership): void {
    const { invite } = this.envelope;

    if (invite.isGuarded && secret !== toHex(invite.secret))
      this.envelope.move(fromHex(secret), invite.secret);
    if (list) this.takeList(fromHex(list));
    this.entering.isMember = true;
    this.entering.founderHasLeft = founderHasLeft;
  }

  standingOf(member: Member): Standing {
    return this.list.standingOf(member.id);
  }

  /** Why nobody would hear what we say. */
  get silencedBy(): string | undefined {
    const { isViewOnly, isMuted } = this.standingOf(this.self);

    if (isViewOnly) return "Your link is for watching only";
    return isMuted ? `${this.entering.founderName} has muted you` : undefined;
  }

  needVoice(): void {
    if (this.silencedBy) throw new Refusal(`${this.silencedBy}, so that was not sent.`);
  }

  handle(kind: Kind, handler: Handler): void {
    this.handlers.set(kind, [...(this.handlers.get(kind) ?? []), handler]);
  }

  notify(text: string, kind: NoticeKind = "news"): void {
    this.onNotice.emit(text, kind);
  }

  complain(text: string): void {
    this.onNotice.emit(text, "error");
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
    if (this.maySay(frame)) this.envelope.post(frame);
  }

  /** False if the member cannot be reached just now. */
  send(to: Member, frame: OutgoingFrame): boolean {
    return this.maySay(frame) && to.present && this.envelope.send(to.id, frame);
  }

  /** The same, for what the user has just asked for. */
  sendOrRefuse(to: Member, frame: OutgoingFrame): void {
    if (isSpeech(frame)) this.needVoice();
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
    for (const member of this.roster.known()) member.reachable = member.isOnRelay = false;
    this.entering.disconnected();
    this.stepOut();
    this.envelope.disconnected();
    // Chat comes only once, and the rest is said again.
    this.early = this.early.filter(({ frame }) => routeOf(frame.kind) === Route.Chat);
  }

  /** Out of the room, though perhaps not off its relay. */
  stepOut(): void {
    if (!this.connected) return;
    this.connected = false;
    this.linger.stop();
    this.custody.disconnected();
    this.streams.lose();
    this.onDisconnected.emit();
  }

  enter(): void {
    const isNewRoom = this.expectsNewRoom;
    const early = this.early.splice(0);
    const isChat = ({ frame }: Delivery) => routeOf(frame.kind) === Route.Chat;

    this.earlyBytes = 0;
    this.connected = this.hasBeenIn = this.self.reachable = true;
    this.expectsNewRoom = false;
    for (const member of this.roster.known()) member.present ||= member.reachable;
    this.linger.start(LINGER_MS);
    this.envelope.history.recall();
    // The authors come first, so that twins have their suffix from the first line.
    for (const { from } of early) this.authorOf(from);
    for (const delivery of early) if (isChat(delivery)) this.deliver(delivery);
    this.custody.entered(this.roster.present().length === 1);
    this.onEntered.emit(isNewRoom);
    this.onChanged.emit();
    for (const delivery of early) if (!isChat(delivery)) this.deliver(delivery);
  }

  takeList(bytes: Uint8Array): void {
    const before = this.list;
    const list = unlessMalformed(() => new MemberList(this.envelope.invite.founder, bytes));

    if (!list || list.version <= before.version) return;
    this.list = list;
    for (const member of this.roster.known()) {
      const { isMuted, mayOwn } = this.standingOf(member);
      const whom = member === this.self ? "you" : member.name;
      if (member.present && before.version && isMuted !== before.standingOf(member.id).isMuted)
        this.notify(`${this.entering.founderName} has ${isMuted ? "muted" : "unmuted"} ${whom}`);
      if (!mayOwn) this.custody.distrust(member);
    }
    if (this.connected) this.onChanged.emit();
  }

  private maySay(frame: OutgoingFrame): boolean {
    return this.connected && !(isSpeech(frame) && this.silencedBy);
  }

  private authorOf(card: Card): Member {
    return this.roster.get(card.id) ?? this.roster.seat(card);
  }

  private deliver(delivery: Delivery): void {
    const { kind, bytes } = delivery.frame;
    const { invite, isInPorch } = this.envelope;
    const isForDoor = FOR_THE_DOOR.includes(kind) || (kind === "bye" && !isInPorch);

    if (this.connected ? this.counts(delivery) : isForDoor && delivery.from.id === invite.founder) {
      for (const handler of this.handlers.get(kind) ?? [])
        handler(this.authorOf(delivery.from), delivery);
    } else if (!this.connected && !isInPorch) {
      this.earlyBytes += bytes.buffer.byteLength;
      if (this.earlyBytes <= EARLY_BYTES_MAX) this.early.push(delivery);
    } else if (this.connected && delivery.from.id === this.self.id) {
      this.chat.takeRefusal(delivery.number);
    }
  }

  private counts({ from: card, frame, isVouched }: Delivery): boolean {
    const from = this.authorOf(card);
    const { isStranger, isViewOnly, isMuted } = this.standingOf(from);

    if (isVouched && frame.kind === "chat") return true;
    if (routeOf(frame.kind) !== Route.Chat && !from.present) return false;
    if (isStranger || ((isViewOnly || isMuted) && isSpeech(frame))) return false;
    return maySend(from, frame.kind, this.envelope.invite.founder, this.custody.sandbox?.owner);
  }

  private arrived(card: Card): void {
    const isFounder = card.id === this.envelope.invite.founder;

    if (isFounder || !this.envelope.isInPorch) this.seatArrival(card);
    if (isFounder) this.entering.founderChanged();
  }

  /** Whoever stays connected goes on reading. */
  private followBye(member: Member): void {
    if (!this.connected || !member.isOnRelay || member.present || member.excluded) return;
    this.complain(`${member.name} said goodbye, but is still connected`);
    this.seatArrival(member.card);
  }

  private seatArrival(card: Card): void {
    const before = this.roster.get(card.id);
    const formerName = before?.card.name === card.name ? undefined : before?.name;
    const member = this.roster.seat(card);
    const wasPresent = member.present;

    if (formerName) this.notify(`${formerName} is now called ${member.name}`);
    // Whoever enters holds the present secret, even if they missed the move that made it.
    member.excluded = false;
    member.reachable = member.isOnRelay = true;
    if (!this.connected || this.envelope.isInPorch) return;
    member.present = true;
    if (!wasPresent && card.isUnnamed)
      this.complain(`${member.name} has the invite and can read the room, but gives no name`);
    else if (!wasPresent) this.notify(`${member.name} joined`);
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

    member.reachable = false;
    // Those who stay leave this room for the next, where we shall find them.
    if (!this.connected && !forGood) return;
    member.present = false;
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
    if (id === this.envelope.invite.founder) this.entering.linkLost();
    if (!member) return;
    this.streams.lose(member);
    // This comes from inside the link's own code, which must finish before anyone sends again.
    queueMicrotask(() => {
      if (this.connected && member.reachable) this.onFreshLink.emit(member);
    });
  }

  private move(founder: Member, { fields, bytes: secret }: Frame): void {
    if (secret.length !== SECRET_SIZE) return;
    const porch = isId(fields.text("porch")) ? fromHex(fields.text("porch")) : undefined;

    this.envelope.send(founder.id, { kind: "moved" });
    // From here on, nothing more is posted where a kicked member can read it.
    this.disconnected();
    if (this.hasBeenIn) this.leaveBehind(founder, fields);
    else this.roster.keepOnly(this.self);
    this.envelope.move(secret.slice(), porch);
    this.entering.moved();
    this.expectsNewRoom = true;
    this.onMoved.emit();
  }

  private leaveBehind(founder: Member, move: Fields): void {
    const staying = new Set(move.list("members"));
    const kick = `removed ${this.roster.nameOf(move.text("kicked"))}${move.has("porch") ? "" : "; the room has a new invite"}`;

    this.notify(
      `${founder.name} ${move.has("kicked") ? kick : (MOVES.get(move.text("cause")) ?? "has moved the room")}`,
    );
    for (const member of this.roster.known()) {
      if (member === this.self || member.excluded || staying.has(member.id)) continue;
      member.excluded = true;
      this.left(member, true);
    }
  }
}
