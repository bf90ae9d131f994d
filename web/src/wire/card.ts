// What a member says about itself, and how it shows the relay that it may enter.
import { concat, EMPTY, fromHex, Malformed, Reader, sized, strictText, utf8 } from "../base/bytes";
import { LIMITS } from "../base/tables";
import { fold } from "../base/text";
import type { Id, Identity, RoomKeys } from "./keys";
import {
  KEY_SIZE,
  memberId,
  PROTOCOL_VERSION,
  sign,
  SIGNATURE_SIZE,
  transcript,
  verify,
} from "./keys";

const NAME_CHARS_MAX = LIMITS.NAME_CHARS_MAX;
const NAME_BYTES_MAX = LIMITS.NAME_BYTES_MAX;
const [IS_AGENT, KNOCKS, IN_PORCH] = [1, 2, 4];
export const CARD_MAX = KEY_SIZE + 1 + 4 + NAME_BYTES_MAX + SIGNATURE_SIZE;

export interface Card {
  id: Id;
  name: string;
  agent: boolean;
  publicKey: Uint8Array;
  /** It knows of the door. */
  knocks?: boolean;
  /** The founder is here only to answer knocks. */
  inPorch?: boolean;
  /** It stands in for a card that does not open, and has no key. */
  isUnnamed?: boolean;
}

/** What is wrong with a name, if anything. */
export function nameFault(name: string): string | undefined {
  // Persian and emoji need the two joiners; folding drops them, so they cannot disguise a twin.
  if (/[\p{Cc}\p{Cs}\p{Z}]|(?!\u200c|\u200d)\p{Cf}/u.test(name))
    return "A name cannot hold a space or a control character.";
  if (!name || Array.from(name).length > NAME_CHARS_MAX)
    return `A name has 1 to ${NAME_CHARS_MAX} characters.`;
  return fold(name) ? undefined : "A name needs a visible character.";
}

export function signCard(keys: RoomKeys, self: Identity, name: string, flags = KNOCKS): Uint8Array {
  const content = concat(self.publicKey, flags, sized(utf8(name)));
  return concat(content, sign(self, keys.transcript("card", content)));
}

export function parseCard(room: Id, id: Id, signed: Uint8Array): Card {
  const reader = new Reader(signed);
  const publicKey = reader.take(KEY_SIZE).slice();
  const flags = reader.u8();
  const has = (flag: number) => (flags & flag) !== 0;
  const name = strictText(reader.sized(NAME_BYTES_MAX));
  const signature = reader.take(SIGNATURE_SIZE);

  reader.finish();
  if (nameFault(name) || memberId(publicKey) !== id) throw new Malformed("not that member's card");
  verify(
    publicKey,
    transcript("card", fromHex(room), signed.subarray(0, -SIGNATURE_SIZE)),
    signature,
  );
  return { id, name, publicKey, agent: has(IS_AGENT), knocks: has(KNOCKS), inPorch: has(IN_PORCH) };
}

export function sealCard(keys: RoomKeys, id: Id, signed: Uint8Array): Uint8Array {
  return keys.seal(signed, keys.transcript("card", fromHex(id)));
}

export function openCard(keys: RoomKeys, id: Id, sealed: Uint8Array): Card {
  return parseCard(keys.id, id, keys.open(sealed, keys.transcript("card", fromHex(id))));
}

export interface Entry {
  challenge: Uint8Array;
  relayName: string;
  mayOpen: boolean;
  sealedCard: Uint8Array;
  token?: Uint8Array;
}

/** The body of `enter`. */
export function writeEntry(keys: RoomKeys, self: Identity, entry: Entry): Uint8Array {
  const name = sized(utf8(entry.relayName));
  const signed = concat(fromHex(self.id), entry.challenge, name);

  return concat(
    PROTOCOL_VERSION,
    Number(entry.mayOpen),
    keys.door.publicKey,
    self.publicKey,
    sign(keys.door, keys.transcript("door", signed)),
    sign(self, keys.transcript("enter", signed)),
    name,
    sized(entry.token ?? EMPTY),
    sized(entry.sealedCard),
  );
}
