// Who is in the room, and what each is called.
import { Look } from "../base/look";
import { fold, Refusal } from "../base/text";
import type { Card } from "../wire/card";
import type { Id } from "../wire/keys";

const ROSTER_MAX = 4096;
const SUFFIX_DIGITS_MIN = 6;
/** Of one member's names: its first, and its latest. */
const NAMES_KEPT = 8;

export class Member {
  readonly id: Id;
  /** Listed in the room. After we reconnect, those who were stay listed for a moment. */
  present = false;
  /** Connected to the same relay as we are. */
  reachable = false;
  /** The relay has not said that it left, whatever it said itself. */
  isOnRelay = false;
  /** Left behind by a kick, and so without any right. */
  excluded = false;
  /** It lost the connection, and did not leave. */
  mayReturn = false;
  /** To a user who took it for an earlier member of its name. */
  isToldAsNew = false;
  folded = "";
  /** The present name's first. */
  readonly looks: Look[] = [];
  suffixDigits = 0;

  constructor(public card: Card) {
    this.id = card.id;
  }

  get agent(): boolean {
    return this.card.agent;
  }

  get suffix(): string {
    return this.suffixDigits ? `#${this.id.slice(0, this.suffixDigits)}` : "";
  }

  /** As it is shown and typed. */
  get name(): string {
    return this.card.name + this.suffix;
  }

  looksLike(look: Look): boolean {
    return this.looks[0]?.isLike(look) ?? false;
  }

  hasLookedLike(look: Look): boolean {
    return this.looks.some((own) => own.isLike(look));
  }

  /** The suffix grows until it differs from the twin's, since a short one can be ground out. */
  tellApartFrom(twin: Member): void {
    let digits = 1;
    while (twin !== this && this.id[digits - 1] === twin.id[digits - 1]) digits++;
    this.suffixDigits = Math.max(this.suffixDigits, digits, SUFFIX_DIGITS_MIN);
  }
}

export class Roster {
  private readonly members = new Map<Id, Member>();

  /** `matters` picks the absent members who must not be forgotten when the roster is full. */
  constructor(private readonly matters: (member: Member) => boolean) {}

  get(id: Id): Member | undefined {
    return this.members.get(id);
  }

  known(): Member[] {
    return [...this.members.values()];
  }

  present(): Member[] {
    return this.known().filter((member) => member.present);
  }

  /** Whoever was met in a porch is nobody to a newcomer. */
  keepOnly(member: Member): void {
    this.members.clear();
    this.members.set(member.id, member);
    member.suffixDigits = 0;
    member.looks.length = 0;
    this.name(member);
  }

  nameOf(id: Id): string {
    return this.get(id)?.name ?? "someone";
  }

  seat(card: Card): Member {
    const member = this.get(card.id) ?? this.add(card);
    const isNewName = !member.folded || member.card.name !== card.name;

    member.card = card;
    if (isNewName) this.name(member);
    return member;
  }

  /** Someone present, by the name that is shown, with or without an @ before it. */
  lookUp(name: string): Member | undefined {
    const called = (folded: string) =>
      this.present().find((member) => member.folded + member.suffix === folded);
    return called(fold(name)) ?? called(fold(name).replace(/^@/, ""));
  }

  need(name: string): Member {
    const member = this.lookUp(name);
    if (member) return member;
    const look = new Look(name);
    const twins = this.present().filter((twin) => twin.suffix && twin.looksLike(look));
    const choices = twins.map((twin) => twin.name).join(" or ");
    throw new Refusal(
      choices
        ? `More than one member has used the name ${name}; say ${choices}.`
        : `Nobody here is called ${name}; /who lists the room.`,
    );
  }

  /** The member present who is called just so, if all others who were have left for good. */
  successor(name: string): Member | undefined {
    const look = new Look(name);
    const [found, rival] = this.known().filter(
      (member) => (member.present || member.mayReturn) && member.hasLookedLike(look),
    );
    const isExact = found?.present && found.folded === fold(name.replace(/^@/, ""));
    return isExact && !rival && !look.needsSuffix ? found : undefined;
  }

  private add(card: Card): Member {
    if (this.members.size >= ROSTER_MAX) {
      const gone = this.known().find((member) => !member.present && !this.matters(member));
      if (gone) this.members.delete(gone.id);
    }
    const member = new Member(card);
    this.members.set(card.id, member);
    return member;
  }

  private name(member: Member): void {
    member.folded = fold(member.card.name);
    member.suffixDigits = 0;
    const look = new Look(member.card.name);
    if (member.looks.unshift(look) > NAMES_KEPT) member.looks.splice(-2, 1);
    if (look.needsSuffix) member.tellApartFrom(member);
    for (const twin of this.members.values()) {
      if (twin === member || !twin.hasLookedLike(look)) continue;
      member.tellApartFrom(twin);
      if (twin.looksLike(look)) twin.tellApartFrom(member);
    }
  }
}
