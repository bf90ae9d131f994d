// Which sandbox the room has, whose it is, and who holds a grant on it. A page never owns one.
import { LIMITS } from "../base/tables";
import { cleanLine } from "../base/text";
import { Timer } from "../base/timer";
import { Fields } from "../wire/frame";
import { type Id, isId } from "../wire/keys";
import type { Member } from "./roster";

const { GRANTS_MAX, OWNER_AWAY_MS, SHELLS_MAX, SHELL_NAME_SIZE } = LIMITS;
const UNSURE_MS = 10_000;
const UNKNOWN_MS = 2000;
/** How long after a reconnect the others have to come back too. */
export const LINGER_MS = 5000;

export const MAIN_SHELL = 0 as number;

export interface ShellEntry {
  number: number;
  name: string;
  hasExited: boolean;
  /** The member whose own it is, if any. */
  of: Id;
}

export interface Sandbox {
  id: Id;
  owner: Member;
  ready: boolean;
  engine: string;
  isolated: boolean;
  drivers: Set<Id>;
  /** The agents that take tasks from members without drive. */
  open: Set<Id>;
  /** Those who may type in a shell of their own. */
  own: Set<Id>;
  shells: ShellEntry[];
  /** Its owner runs the first release. */
  hasOneShellOnly: boolean;
}

/** Whatever the list says, the first shell is there, and is everyone's. */
function parseShells(list: unknown[]): ShellEntry[] {
  const main = { number: MAIN_SHELL, name: "main", hasExited: false, of: "" };
  const shells = new Map([[MAIN_SHELL, main]]);

  for (const entry of list.slice(0, SHELLS_MAX).map((shell) => new Fields(shell))) {
    const [number, hasExited] = [entry.integer("shell", -1), entry.flag("exited")];
    const name = cleanLine(entry.text("name"), SHELL_NAME_SIZE) || String(number);
    if (number === MAIN_SHELL) main.hasExited = hasExited;
    else if (number > 0) shells.set(number, { number, name, hasExited, of: entry.text("of") });
  }
  return [...shells.values()];
}

function parseStatus(owner: Member, fields: Fields): Sandbox | undefined {
  const state = fields.text("state");
  const id = fields.text("sandbox");
  if ((state !== "starting" && state !== "ready") || !isId(id)) return undefined;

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
    own: new Set(holders("own")),
    shells: parseShells(fields.list("shells")),
    hasOneShellOnly: !fields.has("shells"),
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

  drives(member: Member, shell: number): boolean {
    const { sandbox } = this;
    const entry = sandbox?.shells.find(({ number }) => number === shell);

    if (!sandbox || !entry) return false;
    return entry.of ? entry.of === member.id && sandbox.own.has(member.id) : this.hasDrive(member);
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

  /** The founder no longer lets this member start a sandbox. One that it has goes on. */
  distrust(member: Member): void {
    this.standing.delete(member.id);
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
