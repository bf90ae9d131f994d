// The host's routes to the relay. A page can reach only its own address, so it offers the others.
import { Signal } from "../base/signal";
import type { Room } from "../room/room";
import type { Invite } from "../wire/invite";

const ROUTES_MAX = 4;

const isOnion = (url: URL) => /\.onion\.?$/.test(url.hostname);

/** Someone who came through Tor must never be led to show their IP address, and nobody else is
 * known to have a Tor. */
export function followable(own: URL, listed: unknown[]): URL[] {
  return listed.slice(0, ROUTES_MAX).flatMap((text) => {
    if (typeof text !== "string" || !URL.canParse(text)) return [];
    const url = new URL(text);
    if (url.protocol !== "https:" || isOnion(url) !== isOnion(own)) return [];
    return [new URL(url.origin + url.pathname.replace(/\/?$/, "/"))];
  });
}

export class Addresses {
  readonly onChanged = new Signal();
  /** The page came by a route that the host has since given up. */
  isWithdrawn = false;
  private cameByRoute = false;
  private other: URL | undefined;

  constructor(private readonly room: Room) {
    room.handle("addresses", (_, { frame }) => {
      const own = room.envelope.invite.base;
      const urls = followable(own, frame.fields.list("urls"));
      const isListed = urls.some(({ href }) => href === own.href);

      this.cameByRoute ||= isListed;
      this.isWithdrawn = this.cameByRoute && !isListed;
      this.other = urls.find(({ href }) => href !== own.href);
      this.onChanged.emit();
    });
  }

  /** By another route, if one is known. It has no ticket, since this page may have used that up. */
  get elsewhere(): Invite | undefined {
    return this.other && { ...this.room.envelope.invite, base: this.other, ticket: undefined };
  }

  /** To pass on. */
  get invite(): Invite {
    const own = { ...this.room.envelope.invite, ticket: undefined };
    return this.isWithdrawn ? (this.elsewhere ?? own) : own;
  }
}
