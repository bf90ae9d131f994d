// The founder's list of who belongs in the room, and with what roles.
import { Malformed, Reader } from "../base/bytes";
import { LIMITS } from "../base/tables";
import { cleanLine } from "../base/text";
import { type Id, readId } from "./keys";

const [IS_GUARDED, FEW_MAY_OWN] = [1, 2];
const [VIEW, MUTED, MAY_OWN] = [1, 2, 4];

export interface Standing {
  /** In a guarded room, and never let in. */
  isStranger: boolean;
  isViewOnly: boolean;
  isMuted: boolean;
  mayOwn: boolean;
  /** The ssh key that it proved, if any. */
  key: string;
}

export class MemberList {
  /** 0 until the founder has sent one. */
  readonly version: bigint = 0n;
  private readonly flags: number = 0;
  private readonly listings = new Map<Id, { roles: number; key: string }>();

  constructor(
    private readonly founder: Id,
    readonly bytes?: Uint8Array,
  ) {
    if (!bytes) return;
    const reader = new Reader(bytes);

    this.version = reader.u64();
    this.flags = reader.u8();
    const count = reader.u16();
    if (!this.version || count > LIMITS.MEMBERS_MAX) throw new Malformed("not a list");
    for (let left = count; left; left--) {
      const [id, roles] = [readId(reader), reader.u8()];
      const key = cleanLine(reader.sized(LIMITS.PROVEN_KEY_SIZE - 1));
      if (!this.listings.has(id)) this.listings.set(id, { roles, key });
    }
    reader.finish();
  }

  standingOf(id: Id): Standing {
    const { roles = 0, key = "" } = this.listings.get(id) ?? {};
    const isFounder = id === this.founder;

    return {
      isStranger: !!(this.flags & IS_GUARDED) && !this.listings.has(id) && !isFounder,
      isViewOnly: !!(roles & VIEW),
      isMuted: !!(roles & MUTED),
      mayOwn: !(roles & VIEW) && (isFounder || !(this.flags & FEW_MAY_OWN) || !!(roles & MAY_OWN)),
      key,
    };
  }
}
