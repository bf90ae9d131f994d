// Which sandbox the room has, whose it is, and who holds a grant on it. A page never owns one.
import { LIMITS } from "../base/tables";
import { cleanLine } from "../base/text";
import { Timer } from "../base/timer";
import { Fields } from "../wire/frame";
import type { Id } from "../wire/keys";
import type { Member } from "./roster";

const GRANTS_MAX = LIMITS.GRANTS_MAX;
const OWNER_AWAY_MS = LIMITS.OWNER_AWAY_MS;
const UNSURE_MS = 10_000;
const UNKNOWN_MS = 2000;
/** How long after a reconnect the others have to come back too. */
export const LINGER_MS = 5000;

export interface Sandbox {
  id: Id;
  owner: Member;
  ready: boolean;
  engine: string;
  isolated: boolean;
  drivers: Set<Id>;
  /** The agents that take tasks from members without drive. */
  open: Set<Id>;
}

function parseStatus(owner: Member, fields: Fields): Sandbox | undefined {
  const state = fields.text("state");
  const id = fields.text("sandbox");
  if ((state !== "starting" && state !== "ready") || !/^[0-9a-f]{32}$/.test(id)) return undefined;

  const grants = fields
    .list("grants")
    .slice(0, GRANTS_MAX)
    .map((grant) => new Fields(grant));
  const holders = (right: string) =>
    grants.filter((grant) => grant.flag(right)).map((grant) => grant.text("member"));
  return {
    id,
    owner,
    ready: state === "ready",
    engine: cleanLine(fields.text("engine"), 31),
    isolated: fields.flag("isolated"),
    drivers: new Set([owner.id, ...holders("drive")]),
    open: new Set(holders("open")),
  };
}

export class Custody {
  sandbox: Sandbox | undefined;
  /** The last status of each member who has a sandbox running, believed or not. */
  private readonly claims = new Map<Id, Sandbox>();
  /** Those whose claim was made while the owner was silent, who has been so since. */
  private readonly standing = new Set<Id>();
  private connected = false;
  private silentSince: number | undefined;
  private unsureUntil = 0;
  private unknownUntil = 0;
  private ruled: Id = "";
  private readonly timer = new Timer(() => {
    this.watchSilence();
  });

  constructor(
    private readonly changed: () => void,
    private readonly now = () => performance.now(),
  ) {}

  get isAway(): boolean {
    return this.sandbox !== undefined && (!this.sandbox.owner.present || this.silence >= LINGER_MS);
  }

  /** False for a moment after entering, until the room has said whether it has a sandbox. */
  get isKnown(): boolean {
    return this.now() >= this.unknownUntil;
  }

  hasDrive(member: Member): boolean {
    return this.sandbox?.drivers.has(member.id) ?? false;
  }

  mayTask(asker: Member, agent: Member): boolean {
    const isOpen = this.sandbox?.open.has(agent.id) ?? false;
    return this.hasDrive(agent) && (isOpen || this.hasDrive(asker));
  }

  entered(alone: boolean): void {
    this.connected = true;
    this.ruled = "";
    this.unsureUntil = this.now() + UNSURE_MS;
    this.unknownUntil = alone || this.sandbox ? 0 : this.now() + UNKNOWN_MS;
    if (this.sandbox) this.silentSince ??= this.now();
    this.watchSilence();
  }

  disconnected(): void {
    this.connected = false;
    this.timer.stop();
  }

  takeStatus(from: Member, fields: Fields): void {
    const claim = parseStatus(from, fields);

    this.unknownUntil = 0;
    if (!claim) {
      this.withdraw(from);
      return;
    }
    this.claims.set(from.id, claim);
    if (this.silentSince !== undefined) this.standing.add(from.id);
    if (from === this.sandbox?.owner) this.adopt(claim);
    else if (!this.sandbox || this.silence >= OWNER_AWAY_MS || this.isRuledFor(claim))
      this.believe(claim);
  }

  takeRuling(fields: Fields): void {
    this.ruled = fields.text("owner");
    const claim = this.claims.get(this.ruled);
    if (claim && claim !== this.sandbox && this.isRuledFor(claim)) this.believe(claim);
  }

  left(member: Member, forGood: boolean): void {
    if (forGood || member !== this.sandbox?.owner) {
      this.withdraw(member);
      return;
    }
    this.silentSince ??= this.now();
    this.watchSilence();
  }

  private get silence(): number {
    return this.silentSince === undefined ? 0 : this.now() - this.silentSince;
  }

  private isRuledFor(claim: Sandbox): boolean {
    return this.now() < this.unsureUntil && this.ruled === claim.owner.id;
  }

  private nextInLine(): Sandbox | undefined {
    return [...this.claims.values()].find(
      (claim) => claim !== this.sandbox && claim.owner.present && this.standing.has(claim.owner.id),
    );
  }

  private adopt(claim: Sandbox | undefined): void {
    this.sandbox = claim;
    this.standing.clear();
    this.silentSince = undefined;
    this.timer.stop();
    this.changed();
  }

  private believe(claim: Sandbox | undefined): void {
    const before = this.sandbox?.owner;
    if (before && !before.present) this.claims.delete(before.id);
    this.unsureUntil = this.now() + UNSURE_MS;
    this.adopt(claim);
  }

  private withdraw(member: Member): void {
    this.claims.delete(member.id);
    if (member === this.sandbox?.owner) this.believe(this.nextInLine());
  }

  private watchSilence(): void {
    if (this.silentSince === undefined || !this.connected) return;
    const { silence } = this;
    const deadline = [LINGER_MS, OWNER_AWAY_MS].find((span) => silence < span);
    const next = this.nextInLine();

    if (deadline) this.timer.start(deadline - silence);
    if (!deadline && next) this.believe(next);
    else this.changed();
  }
}
