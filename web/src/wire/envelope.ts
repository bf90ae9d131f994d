// The sealed protocol as a member speaks it: the relay's messages in, authenticated frames out.
import { concat, EMPTY, equal, fromHex, Reader, unlessMalformed } from "../base/bytes";
import { LIMITS } from "../base/tables";
import { cleanLine } from "../base/text";
import { microsecondsNow } from "../base/timer";
import { type Card, openCard, parseCard, sealCard, signCard, writeEntry } from "./card";
import { type Frame, type OutgoingFrame, parseFrame, Route, routeOf, writeFrame } from "./frame";
import { History } from "./history";
import { type Invite, relayName } from "./invite";
import { type Id, type Identity, PROTOCOL_VERSION, readId, RoomKeys } from "./keys";
import { Link, type LinkOwner } from "./link";
import { postNumber, sealPost, unsealPost, verifyPost } from "./post";

const [CHALLENGE, ENTER, WELCOME, JOINED, LEFT, READY] = [1, 2, 3, 4, 5, 6];
const [POST, POSTED, DIRECT, RESTORE, REFUSED] = [7, 8, 9, 10, 11];
const CHALLENGE_SIZE = 32;
const YOU_OPENED_IT = 1;
/** More than sealing, a card, a chat's fields and the relay's add to a frame's bytes. */
const WRAPPING_MAX = 512;
const PEERS_MAX = LIMITS.SEALED_PEERS_MAX;

export enum RefusalCode {
  Version = 1,
  Door,
  NoRoom,
  Limit,
  Replaced,
  Token,
  Closed,
  Draining,
}

export interface Delivery {
  from: Card;
  frame: Frame;
  /** It was posted before this member first entered, or comes from an earlier room. */
  history: boolean;
  number: bigint;
  /** The founder brought it along, whose word stands in for the list's. */
  isVouched?: boolean;
}

export interface Sink {
  transmit(message: Uint8Array): void;
  arrived(card: Card): void;
  entered(): void;
  left(id: Id): void;
  deliver(delivery: Delivery): void;
  linkLost(id: Id): void;
  warn(text: string): void;
  refused(code: RefusalCode, text: string): void;
}

interface Peer {
  card: Card;
  link: Link;
  present: boolean;
  lastSeen: Map<Route, bigint>;
}

export class Envelope implements LinkOwner {
  /** The room's own, which in a guarded room is not the invite's. */
  secret: Uint8Array;
  keys: RoomKeys;
  readonly self: Card;
  readonly history: History;
  /** The longest message that the relay takes. */
  messageMax = Infinity;
  /** We are in the porch that a guarded invite leads to. */
  awaitsAdmission: boolean;
  /** Somewhere that is no porch. */
  hasEntered = false;
  private mayOpen = false;
  private signedCard: Uint8Array;
  private stage: "outside" | "knocked" | "welcomed" | "inside" = "outside";
  private lastNumber = BigInt(microsecondsNow());
  private readonly peers = new Map<Id, Peer>();

  constructor(
    public invite: Invite,
    readonly identity: Identity,
    name: string,
    private readonly sink: Sink,
  ) {
    this.secret = invite.secret;
    this.awaitsAdmission = invite.isGuarded;
    this.keys = new RoomKeys(invite.secret);
    this.signedCard = signCard(this.keys, identity, name);
    this.self = parseCard(this.keys.id, identity.id, this.signedCard);
    this.history = new History(this, sink);
  }

  /** If it is connected. */
  get founder(): Card | undefined {
    const peer = this.peers.get(this.invite.founder);
    return peer?.present && !peer.card.isUnnamed ? peer.card : undefined;
  }

  get isInPorch(): boolean {
    return this.awaitsAdmission || !!this.founder?.inPorch;
  }

  get ticket(): Uint8Array | undefined {
    return this.awaitsAdmission ? this.invite.ticket : undefined;
  }

  /** Takes up the secret of the next room, and its porch's if it is guarded. Numbers carry over. */
  move(secret: Uint8Array, porch?: Uint8Array): void {
    const { invite } = this;
    const ticket = porch && equal(porch, invite.secret) ? invite.ticket : undefined;

    this.invite = { ...invite, secret: porch ?? secret, isGuarded: porch !== undefined, ticket };
    this.awaitsAdmission = false;
    this.takeUp(secret);
  }

  /** Where the founder answers knocks, and so says where the room is now. */
  goToPorch(): void {
    this.awaitsAdmission = true;
    this.takeUp(this.invite.secret);
  }

  private takeUp(secret: Uint8Array): void {
    this.secret = secret;
    this.keys = new RoomKeys(secret);
    this.signedCard = signCard(this.keys, this.identity, this.self.name);
    this.history.moved();
  }

  disconnected(): void {
    this.stage = "outside";
    for (const peer of this.peers.values()) this.setAbsent(peer);
  }

  /** One count serves every class, since a class needs only that its numbers rise. */
  nextNumber(): bigint {
    return ++this.lastNumber;
  }

  fits(bytes: Uint8Array): boolean {
    return bytes.length + WRAPPING_MAX <= this.messageMax;
  }

  post(frame: OutgoingFrame, number = this.nextNumber()): void {
    const head = { sender: this.self.id, route: routeOf(frame.kind), number };
    const body = sealPost(this.keys, this.identity, this.signedCard, head, writeFrame(frame));
    this.sink.transmit(concat(POST, head.route, body));
  }

  postAgain(body: Uint8Array): void {
    this.sink.transmit(concat(POST, Route.Chat, body));
  }

  restore(poster: Id, body: Uint8Array): void {
    this.sink.transmit(concat(RESTORE, fromHex(poster), body));
  }

  lastChatOf(author: Id): bigint {
    return this.peers.get(author)?.lastSeen.get(Route.Chat) ?? 0n;
  }

  /** False if there is no place to remember its author. */
  noteChat(author: Card, number: bigint): boolean {
    // A reload after the clock went back must still number upwards.
    if (author.id === this.self.id && number > this.lastNumber) this.lastNumber = number;
    return this.remember(author)?.lastSeen.set(Route.Chat, number) !== undefined;
  }

  send(to: Id, frame: OutgoingFrame): boolean {
    const peer = this.peers.get(to);
    const bytes = writeFrame(frame);
    return !!peer?.present && !peer.card.isUnnamed && this.fits(bytes) && peer.link.send(bytes);
  }

  /** A page can neither send a ping nor see one, so it has the relay hand back an empty message. */
  probe(): void {
    this.sendDirect(this.self.id, new Uint8Array());
  }

  sendDirect(to: Id, body: Uint8Array): void {
    this.sink.transmit(concat(DIRECT, fromHex(to), body));
  }

  linkLost(peer: Id): void {
    this.sink.linkLost(peer);
  }

  receive(message: Uint8Array): void {
    unlessMalformed(() => this.take(new Reader(message)));
  }

  private take(reader: Reader): void {
    const type = reader.u8();
    const { stage } = this;
    const welcomed = stage === "welcomed" || stage === "inside";

    if (type === REFUSED) this.sink.refused(reader.u8(), cleanLine(reader.rest(), 400));
    else if (type === CHALLENGE && stage === "outside") this.knock(reader.u8(), reader.rest());
    else if (type === WELCOME && stage === "knocked") this.takeWelcome(reader);
    else if (type === READY && stage === "welcomed") this.takeReady();
    else if (type === JOINED && welcomed) this.takeJoined(readId(reader), reader.rest());
    else if (type === LEFT && welcomed) this.takeLeft(readId(reader));
    else if (type === POSTED && welcomed)
      this.takePosted(readId(reader), reader.u8(), reader.rest());
    else if (type === DIRECT && stage === "inside") this.takeDirect(readId(reader), reader.rest());
  }

  private knock(version: number, challenge: Uint8Array): void {
    if (version !== PROTOCOL_VERSION || challenge.length !== CHALLENGE_SIZE) {
      const text = `it speaks protocol version ${version}, and this page version ${PROTOCOL_VERSION}`;
      this.sink.refused(RefusalCode.Version, text);
      return;
    }
    const entry = {
      challenge,
      relayName: relayName(this.invite),
      mayOpen: this.mayOpen,
      sealedCard: sealCard(this.keys, this.self.id, this.signedCard),
    };
    this.stage = "knocked";
    this.sink.transmit(concat(ENTER, writeEntry(this.keys, this.identity, entry)));
  }

  private takeWelcome(reader: Reader): void {
    const [instance, flags] = [readId(reader), reader.u8()];

    this.messageMax = unlessMalformed(() => reader.u32()) ?? Infinity;
    this.stage = "welcomed";
    this.history.welcomed(
      instance,
      (flags & YOU_OPENED_IT) !== 0,
      Number(unlessMalformed(() => reader.u64()) ?? 0),
    );
  }

  private takeReady(): void {
    this.history.ready();
    // What it held may have ended this connection.
    if (this.stage !== "welcomed") return;
    this.stage = "inside";
    this.mayOpen = true;
    this.hasEntered ||= !this.isInPorch;
    this.sink.entered();
  }

  /** Undefined when every place is taken by someone present. */
  private remember(card: Card): Peer | undefined {
    if (!this.peers.has(card.id)) {
      for (const [id, peer] of this.peers) {
        if (this.peers.size < PEERS_MAX) break;
        if (!peer.present && id !== this.self.id) this.peers.delete(id);
      }
      const peer = { card, link: new Link(this, card), present: false, lastSeen: new Map() };
      if (this.peers.size < PEERS_MAX) this.peers.set(card.id, peer);
    }
    return this.peers.get(card.id);
  }

  private setAbsent(peer: Peer): void {
    peer.present = false;
    peer.link.end();
  }

  private takeJoined(id: Id, sealedCard: Uint8Array): void {
    if (id === this.self.id) return;
    // Whoever passed the relay's door can read the room, so it is shown with any card.
    const card = unlessMalformed(() => openCard(this.keys, id, sealedCard)) ??
      this.peers.get(id)?.card ?? {
        id,
        name: "unnamed",
        agent: false,
        publicKey: EMPTY,
        isUnnamed: true,
      };
    const peer = this.remember(card);
    if (!peer || peer.present) return;
    if (peer.card.isUnnamed) peer.link = new Link(this, card);
    peer.card = card;
    peer.present = true;
    this.sink.arrived(card);
  }

  private takeLeft(id: Id): void {
    const peer = this.peers.get(id);
    if (!peer?.present) return;
    this.setAbsent(peer);
    this.sink.left(id);
    // A flood of knocks leaves nothing behind.
    if (this.awaitsAdmission && !this.hasEntered) this.peers.delete(id);
  }

  private takePosted(sender: Id, route: Route, body: Uint8Array): void {
    const peer = this.peers.get(sender);
    const isInside = this.stage === "inside";

    if (route === Route.Chat) this.history.take({ poster: sender, body }, isInside);
    if (route === Route.Chat || route >= Route.Link || !isInside) return;
    const head = { sender, route, number: postNumber(body) };
    if (!peer?.present || peer.card.isUnnamed || head.number <= (peer.lastSeen.get(route) ?? 0n))
      return;

    const opened = verifyPost(this.keys.id, head, unsealPost(this.keys, head, body), peer.card);
    peer.lastSeen.set(route, head.number);
    const frame = parseFrame(opened.frame, route);
    if (frame) this.sink.deliver({ from: peer.card, frame, history: false, number: head.number });
  }

  private takeDirect(sender: Id, body: Uint8Array): void {
    const peer = this.peers.get(sender);
    if (!peer?.present || peer.card.isUnnamed) return;
    const bytes = peer.link.receive(body);
    const frame = bytes && parseFrame(bytes, Route.Link);
    if (frame) this.sink.deliver({ from: peer.card, frame, history: false, number: 0n });
  }
}
