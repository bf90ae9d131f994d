// The sealed protocol as a member speaks it: the relay's messages in, authenticated frames out.
import { concat, fromHex, Malformed, Reader } from "../base/bytes";
import { LIMITS } from "../base/tables";
import { cleanLine } from "../base/text";
import { microsecondsNow } from "../base/timer";
import { type Card, openCard, parseCard, sealCard, signCard, writeEntry } from "./card";
import { type Frame, type OutgoingFrame, parseFrame, Route, routeOf, writeFrame } from "./frame";
import { type Invite, relayName } from "./invite";
import { type Id, type Identity, PROTOCOL_VERSION, readId, RoomKeys } from "./keys";
import { Link, type LinkOwner } from "./link";
import { openPost, postNumber, sealPost } from "./post";

const [CHALLENGE, ENTER, WELCOME, JOINED, LEFT, READY] = [1, 2, 3, 4, 5, 6];
const [POST, POSTED, DIRECT, RESTORE, REFUSED] = [7, 8, 9, 10, 11];
const CHALLENGE_SIZE = 32;
const YOU_OPENED_IT = 1;
/** More than sealing, a card, a chat's fields and the relay's add to a frame's bytes. */
const WRAPPING_MAX = 512;
const PEERS_MAX = LIMITS.SEALED_PEERS_MAX;
const KEPT_LINES_MAX = LIMITS.KEPT_LINES_MAX;
const KEPT_BYTES_MAX = LIMITS.KEPT_BYTES_MAX;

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
  /** It was posted before this member first entered. */
  history: boolean;
  number: bigint;
}

export interface Sink {
  transmit(message: Uint8Array): void;
  arrived(card: Card): void;
  entered(): void;
  left(id: Id): void;
  deliver(delivery: Delivery): void;
  linkLost(id: Id): void;
  refused(code: RefusalCode, text: string): void;
}

interface Peer {
  card: Card;
  link: Link;
  present: boolean;
  lastSeen: Map<Route, bigint>;
}

export class Envelope implements LinkOwner {
  keys: RoomKeys;
  readonly self: Card;
  /** The longest message that the relay takes. */
  messageMax = Infinity;
  private signedCard: Uint8Array;
  private stage: "outside" | "knocked" | "welcomed" | "inside" = "outside";
  private hasEntered = false;
  private instance: Id = "";
  private mayLackHistory = false;
  private openedRoom = false;
  private ownInHistory = 0n;
  private lastNumber = BigInt(microsecondsNow());
  private readonly peers = new Map<Id, Peer>();
  private kept: { author: Id; body: Uint8Array }[] = [];
  private keptBytes = 0;

  constructor(
    public invite: Invite,
    readonly identity: Identity,
    name: string,
    private readonly sink: Sink,
  ) {
    this.keys = new RoomKeys(invite.secret);
    this.signedCard = signCard(this.keys, identity, name);
    this.self = parseCard(this.keys, identity.id, this.signedCard);
  }

  /** Takes up the secret of the next room. Numbers carry over. */
  move(secret: Uint8Array): void {
    this.invite = { ...this.invite, secret };
    this.keys = new RoomKeys(secret);
    this.signedCard = signCard(this.keys, this.identity, this.self.name);
    this.kept = [];
    this.keptBytes = 0;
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

  send(to: Id, frame: OutgoingFrame): boolean {
    const peer = this.peers.get(to);
    const bytes = writeFrame(frame);
    return peer !== undefined && peer.present && this.fits(bytes) && peer.link.send(bytes);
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
    try {
      this.take(new Reader(message));
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
    }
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
      mayOpen: this.hasEntered,
      sealedCard: sealCard(this.keys, this.self.id, this.signedCard),
    };
    this.stage = "knocked";
    this.sink.transmit(concat(ENTER, writeEntry(this.keys, this.identity, entry)));
  }

  private takeWelcome(reader: Reader): void {
    const [instance, flags] = [readId(reader), reader.u8()];

    this.messageMax = reader.u32();
    this.stage = "welcomed";
    this.mayLackHistory ||= instance !== this.instance;
    this.openedRoom = (flags & YOU_OPENED_IT) !== 0;
    this.instance = instance;
    this.ownInHistory = 0n;
  }

  private takeReady(): void {
    this.stage = "inside";
    if (this.mayLackHistory) this.rebuildHistory();
    this.hasEntered = true;
    this.sink.entered();
  }

  /** What this sends can be lost with the connection, so the next entering looks again. */
  private rebuildHistory(): void {
    this.mayLackHistory = false;
    for (const { author, body } of this.kept) {
      const restore = concat(RESTORE, fromHex(author), body);
      if (restore.length > this.messageMax) continue;
      const isMissing = author === this.self.id && postNumber(body) > this.ownInHistory;
      this.mayLackHistory ||= isMissing;
      if (this.openedRoom) this.sink.transmit(restore);
      else if (isMissing) this.sink.transmit(concat(POST, Route.Chat, body));
    }
  }

  private keep(author: Id, body: Uint8Array): void {
    this.kept.push({ author, body });
    this.keptBytes += body.length;
    while (this.kept.length > KEPT_LINES_MAX || this.keptBytes > KEPT_BYTES_MAX)
      this.keptBytes -= this.kept.shift()?.body.length ?? 0;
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
    const card = openCard(this.keys, id, sealedCard);
    const peer = this.remember(card);
    if (!peer || peer.present) return;
    peer.card = card;
    peer.present = true;
    this.sink.arrived(card);
  }

  private takeLeft(id: Id): void {
    const peer = this.peers.get(id);
    if (!peer?.present) return;
    this.setAbsent(peer);
    this.sink.left(id);
  }

  private takePosted(sender: Id, route: Route, body: Uint8Array): void {
    const number = postNumber(body);
    const known = this.peers.get(sender);
    const isChat = route === Route.Chat;
    const isOwn = sender === this.self.id;

    if (route >= Route.Link || (!isChat && !(known?.present && this.stage === "inside"))) return;
    if (isOwn && this.stage === "welcomed" && number > this.ownInHistory)
      this.ownInHistory = number;
    if (number <= (known?.lastSeen.get(route) ?? 0n)) return;

    const opened = openPost(this.keys, { sender, route, number }, body, known?.card);
    const peer = this.remember(opened.author);
    if (!peer) return;
    peer.lastSeen.set(route, number);
    if (isChat) this.keep(sender, body);
    // A reload after the clock went back must still number upwards.
    if (isOwn && number > this.lastNumber) this.lastNumber = number;

    const frame = parseFrame(opened.frame, route);
    if (frame) this.sink.deliver({ from: opened.author, frame, history: !this.hasEntered, number });
  }

  private takeDirect(sender: Id, body: Uint8Array): void {
    const peer = this.peers.get(sender);
    if (!peer?.present) return;
    const bytes = peer.link.receive(body);
    const frame = bytes && parseFrame(bytes, Route.Link);
    if (frame) this.sink.deliver({ from: peer.card, frame, history: false, number: 0n });
  }
}
