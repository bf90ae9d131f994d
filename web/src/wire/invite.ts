// The link that lets someone in: where the relay is, and the token after the #.
import sodium from "libsodium-wrappers-sumo";
import { concat, equal, fromHex, Reader } from "../base/bytes";
import { Refusal } from "../base/text";
import { hash, type Id, ID_SIZE, PROTOCOL_VERSION, readId, SECRET_SIZE, transcript } from "./keys";

const TLS_PINNED = 1;
const NO_TLS = 2;
const PIN_SIZE = 16;
const CHECK_SIZE = 3;
const HEAD_CHARS = 4;
const DOOR_MARK = ".door";
const TICKET_CHECK_SIZE = 2;
const TICKET_CHARS = 24;

const CUT_OFF = "The link is cut off. Copy all of it, to the end of the part after the #.";
const DAMAGED = "The link is damaged: a character in it is wrong. Copy it again.";

export interface Invite {
  /** The page's folder, with a slash at the end. */
  base: URL;
  transport: number;
  secret: Uint8Array;
  founder: Id;
  pin: Uint8Array;
  /** The secret is a porch's, where guests wait to be let in. */
  isGuarded: boolean;
  ticket?: Uint8Array;
}

function tokenBytes({ transport, secret, founder, pin }: Invite): Uint8Array {
  const content = concat(PROTOCOL_VERSION, transport, secret, fromHex(founder), pin);
  return concat(content, hash(ID_SIZE, transcript("invite", content)).subarray(0, CHECK_SIZE));
}

function ticketText(ticket: Uint8Array): string {
  const check = hash(ID_SIZE, transcript("ticket", ticket)).subarray(0, TICKET_CHECK_SIZE);
  return sodium.to_base64(concat(ticket, check));
}

function tokenOf(invite: Invite): string {
  const { isGuarded, ticket } = invite;
  const door = DOOR_MARK + (ticket ? `-${ticketText(ticket)}` : "");
  return sodium.to_base64(tokenBytes(invite)) + (isGuarded ? door : "");
}

/** HOST:PORT, which is signed on entering. */
export function relayName({ base }: Invite): string {
  return `${base.hostname}:${base.port || (base.protocol === "https:" ? "443" : "80")}`;
}

export const webLink = (invite: Invite): string => `${invite.base.href}#${tokenOf(invite)}`;

export function terminalInvite(invite: Invite): string {
  return `hackhouse://${relayName(invite)}${invite.base.pathname.slice(0, -1)}#${tokenOf(invite)}`;
}

function decode(chars: string): Uint8Array {
  try {
    return sodium.from_base64(chars);
  } catch {
    throw new Refusal(DAMAGED);
  }
}

function parseTicket(chars: string): Uint8Array {
  if (chars.length < TICKET_CHARS) throw new Refusal(CUT_OFF);
  const ticket = decode(chars).subarray(0, ID_SIZE);
  if (ticketText(ticket) !== chars) throw new Refusal(DAMAGED);
  return ticket;
}

export function parseInvite(link: URL): Invite {
  // Mail and chat programs wrap a link, and add their own punctuation to it.
  const [chars = "", door] = link.hash
    .replace(/%[0-9a-f]{2}|[^\w.-]/gi, "")
    .split(DOOR_MARK)
    .map((text) => text.replaceAll(".", ""));
  if (chars.length < HEAD_CHARS) throw new Refusal(CUT_OFF);

  const [version = 0, transport = 0] = decode(chars.slice(0, HEAD_CHARS));
  if (version !== PROTOCOL_VERSION)
    throw new Refusal(
      `The link is damaged, or is for protocol version ${version} while this page speaks ` +
        `version ${PROTOCOL_VERSION}. Copy it again, or have the relay updated.`,
    );
  const pinSize = transport === TLS_PINNED ? PIN_SIZE : 0;
  const size = 2 + SECRET_SIZE + ID_SIZE + pinSize + CHECK_SIZE;
  if (chars.length < Math.ceil((size * 4) / 3)) throw new Refusal(CUT_OFF);

  const bytes = decode(chars);
  const reader = new Reader(bytes.subarray(2));
  const invite = {
    base: new URL(".", link),
    transport,
    secret: reader.take(SECRET_SIZE),
    founder: readId(reader),
    pin: reader.take(pinSize),
    isGuarded: door !== undefined,
    ticket: door?.startsWith("-") ? parseTicket(door.slice(1, 1 + TICKET_CHARS)) : undefined,
  };
  if (transport > NO_TLS || !equal(tokenBytes(invite), bytes)) throw new Refusal(DAMAGED);
  return invite;
}
