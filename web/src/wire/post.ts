// A frame to the room: signed by its sender, then sealed under the room key.
import { concat, EMPTY, fromHex, Malformed, Reader, sized, u64 } from "../base/bytes";
import { type Card, CARD_MAX, parseCard } from "./card";
import { Route } from "./frame";
import {
  type Id,
  type Identity,
  type RoomKeys,
  sign,
  SIGNATURE_SIZE,
  transcript,
  verify,
} from "./keys";

export interface PostHead {
  sender: Id;
  route: Route;
  number: bigint;
}

function transcriptOf(room: Id, head: PostHead, content: Uint8Array = EMPTY): Uint8Array {
  return transcript(
    "room frame",
    fromHex(room),
    fromHex(head.sender),
    head.route,
    u64(head.number),
    content,
  );
}

export const postNumber = (body: Uint8Array): bigint => new Reader(body).u64();

export function sealPost(
  keys: RoomKeys,
  self: Identity,
  signedCard: Uint8Array,
  head: PostHead,
  frame: Uint8Array,
): Uint8Array {
  const content = head.route === Route.Chat ? concat(sized(signedCard), frame) : frame;
  const plain = concat(sign(self, transcriptOf(keys.id, head, content)), content);
  return concat(u64(head.number), keys.seal(plain, transcriptOf(keys.id, head)));
}

export function unsealPost(keys: RoomKeys, head: PostHead, body: Uint8Array): Uint8Array {
  return keys.open(body.subarray(8), transcriptOf(keys.id, head));
}

/** Chat brings its author's card; for the rest it must be `known`. */
export function verifyPost(
  room: Id,
  head: PostHead,
  plain: Uint8Array,
  known?: Card,
): { author: Card; frame: Uint8Array } {
  const reader = new Reader(plain);
  const signature = reader.take(SIGNATURE_SIZE);
  const author =
    head.route === Route.Chat ? parseCard(room, head.sender, reader.sized(CARD_MAX)) : known;

  if (!author) throw new Malformed("from a stranger");
  verify(author.publicKey, transcriptOf(room, head, plain.subarray(SIGNATURE_SIZE)), signature);
  return { author, frame: reader.rest() };
}
