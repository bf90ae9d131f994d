// Between the relay's `ready` and being in the room, a member asks the founder whether this is the
// room. Until the answer it posts nothing and acts on nothing, as it may be beside someone who was
// removed, or in a porch. As src/room/entering.c.
import { Signal } from "../base/signal";
import { Timer } from "../base/timer";
import type { Card } from "../wire/card";
import type { Frame } from "../wire/frame";
import type { Id } from "../wire/keys";
import type { Room } from "./room";

const ANSWER_PATIENCE_MS = 5000;
/** The founder comes last to a new room, after waiting for the others and opening a porch. */
const MOVE_PATIENCE_MS = 12_000;

/** What the host is shown of a guest who knocks. */
export const fingerprintOf = (id: Id): string => id.replace(/^(.{4})(.{4})(.{4}).*/, "$1-$2-$3");

export class Entering {
  /** The founder is here, and has yet to decide; or must first come back. */
  readonly onWaiting = new Signal<[isFounderHere: boolean]>();
  /** `answer` is a state of the frame of that name. */
  readonly onTurnedAway = new Signal<[answer: string]>();
  /** The relay has let us in, which says nothing of the room. */
  readonly onRelay = new Signal();

  isOnRelay = false;
  /** This tab has been in the room, perhaps before a reload. */
  isMember = false;
  founderHasLeft = false;

  private isAsking = false;
  private mustKnock = false;
  private isLate = false;
  /** The founder has said that the room is no longer here. */
  private hasMoved = false;
  private readonly patience = new Timer(() => {
    this.isLate = true;
    this.review();
  });

  constructor(private readonly room: Room) {}

  /** To begin a sentence with. */
  get founderName(): string {
    return this.room.roster.get(this.room.envelope.invite.founder)?.name ?? "The host";
  }

  begin(followsMove: boolean): void {
    this.isOnRelay = this.mustKnock = true;
    this.onRelay.emit();
    this.ask(followsMove ? MOVE_PATIENCE_MS : ANSWER_PATIENCE_MS);
  }

  disconnected(): void {
    this.isOnRelay = this.isAsking = false;
    this.patience.stop();
  }

  moved(): void {
    this.hasMoved = false;
  }

  founderChanged(): void {
    const founder = this.presentFounder;

    if (founder) this.founderHasLeft = false;
    if (founder?.inPorch) this.stepBack();
    this.linkLost();
  }

  /** This comes from inside the link's own code, which must finish before anyone sends again. */
  linkLost(): void {
    this.mustKnock = true;
    queueMicrotask(() => this.review());
  }

  founderSaidBye(): void {
    this.founderHasLeft = true;
    this.confirm();
  }

  takeKicked({ fields }: Frame): void {
    if (fields.text("member") === this.room.self.id) this.onTurnedAway.emit("removed");
    else if (fields.flag("porch")) this.stepBack();
    else this.onTurnedAway.emit("stale");
  }

  takeAnswer({ fields, bytes }: Frame): void {
    const answer = fields.text("state");

    if (answer === "in") {
      this.room.takeList(bytes);
      if (this.isAsking && !this.hasMoved) this.confirm();
    } else if (answer === "waiting") {
      this.onWaiting.emit(true);
    } else {
      this.onTurnedAway.emit(answer);
    }
  }

  private get presentFounder(): Card | undefined {
    return this.room.envelope.founder;
  }

  /** Whether this is known not to be a room to speak in. */
  private get mustWait(): boolean {
    const { envelope, list } = this.room;
    return envelope.isInPorch || this.hasMoved || (envelope.invite.isGuarded && !list.version);
  }

  /** A newcomer who never met the founder has no reason to expect one. */
  private get expectsFounder(): boolean {
    const { roster, envelope } = this.room;
    return !this.founderHasLeft && (this.isMember || !!roster.get(envelope.invite.founder));
  }

  private ask(patience: number): void {
    this.isAsking = true;
    this.isLate = false;
    this.patience.start(patience);
    this.review();
  }

  private stepBack(): void {
    this.hasMoved = true;
    this.room.stepOut();
    if (this.isOnRelay) this.ask(ANSWER_PATIENCE_MS);
  }

  private enter(): void {
    this.isMember = true;
    this.patience.stop();
    if (!this.room.connected) this.room.enter();
  }

  private confirm(): void {
    this.isAsking = false;
    this.enter();
  }

  private goOnUnconfirmed(): void {
    const { expectsFounder } = this;

    this.enter();
    if (expectsFounder)
      this.room.notify(
        `${this.founderName} is not here to say that this is still the room, so someone who was ` +
          "removed meanwhile may be reading",
      );
  }

  private review(): void {
    const { room, presentFounder: founder, isLate } = this;
    const { envelope } = room;

    if (!this.isOnRelay) return;
    if (founder?.knocks && this.isAsking && this.mustKnock) {
      this.mustKnock = false;
      envelope.send(founder.id, { kind: "knock", bytes: envelope.ticket });
    }
    if (founder && !founder.knocks && this.isAsking && !this.hasMoved) {
      // A released founder keeps no porch, so where it is, is the room.
      this.confirm();
    } else if (room.connected) {
      return;
    } else if (!this.mustWait) {
      if (isLate || !this.expectsFounder) this.goOnUnconfirmed();
    } else if (isLate && !founder && !this.isMember && !envelope.invite.isGuarded) {
      this.onTurnedAway.emit("stale");
    } else if (isLate || (!founder && envelope.awaitsAdmission)) {
      this.onWaiting.emit(founder !== undefined);
    }
  }
}
