// The one vocabulary above wire/: a kind, a few fields and optional raw bytes.
import { concat, EMPTY, Malformed, Reader, sized, strictText, utf8 } from "../base/bytes";
import { LIMITS } from "../base/tables";

const FRAME_MAX = LIMITS.FRAME_MAX;
const FIELDS_MAX = LIMITS.FRAME_FIELDS_MAX;
export const CHAT_MAX = LIMITS.CHAT_MAX;

/** The first three are the relay's classes. */
export enum Route {
  Chat,
  State,
  Paint,
  Link,
}

const ROUTES = {
  chat: Route.Chat,
  kicked: Route.Chat,
  earlier: Route.Chat,
  knock: Route.Link,
  answer: Route.Link,
  members: Route.State,
  bye: Route.State,
  notice: Route.State,
  private: Route.Link,
  private_ack: Route.Link,
  move: Route.Link,
  moved: Route.Link,
  stream: Route.Link,
  addresses: Route.State,
  status: Route.State,
  ruling: Route.State,
  paint: Route.Paint,
  beat: Route.State,
  screen_request: Route.Link,
  screen: Route.Link,
  keys: Route.Link,
  drive_request: Route.Link,
  refusal: Route.Link,
  services: Route.State,
  shell_keys: Route.Link,
  shell_paint: Route.Paint,
  shell_update: Route.Link,
  shell_uses: Route.State,
  pins: Route.State,
  shell_request: Route.Link,
  shell_news: Route.Link,
  typing: Route.State,
  preview: Route.Paint,
  ask: Route.Link,
  task_request: Route.Link,
  task: Route.State,
  offer: Route.State,
  file: Route.Link,
};

export type Kind = keyof typeof ROUTES;

export const routeOf = (kind: Kind): Route => ROUTES[kind];

const isKind = (name: string): name is Kind => Object.hasOwn(ROUTES, name);

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** JSON from another member. What is absent, or of another type, reads as empty. */
export class Fields {
  private readonly values: Record<string, unknown>;

  constructor(values: unknown) {
    this.values = isObject(values) ? values : {};
  }

  has(name: string): boolean {
    return name in this.values;
  }

  text(name: string): string {
    const value = this.values[name];
    return typeof value === "string" ? value : "";
  }

  integer(name: string, fallback = 0): number {
    const value = this.values[name];
    return typeof value === "number" && Number.isSafeInteger(value) ? value : fallback;
  }

  flag(name: string): boolean {
    return this.values[name] === true;
  }

  list(name: string): unknown[] {
    const value = this.values[name];
    return Array.isArray(value) ? value : [];
  }

  object(name: string): Fields {
    return new Fields(this.values[name]);
  }
}

export interface Frame {
  kind: Kind;
  fields: Fields;
  bytes: Uint8Array;
}

export interface OutgoingFrame {
  kind: Kind;
  fields?: Record<string, unknown>;
  bytes?: Uint8Array;
}

export function writeFrame({ kind, fields, bytes = EMPTY }: OutgoingFrame): Uint8Array {
  return concat(
    kind.length,
    utf8(kind),
    sized(fields ? utf8(JSON.stringify(fields)) : EMPTY),
    bytes,
  );
}

function parseFields(json: Uint8Array): Fields {
  let values: unknown;
  try {
    values = json.length ? JSON.parse(strictText(json)) : {};
  } catch {
    throw new Malformed("the fields are not JSON");
  }
  if (!isObject(values)) throw new Malformed("the fields are not an object");
  return new Fields(values);
}

/** Undefined for an unknown kind, and for one that may not travel this way. */
export function parseFrame(bytes: Uint8Array, route: Route): Frame | undefined {
  if (bytes.length > FRAME_MAX) throw new Malformed("too long");
  const reader = new Reader(bytes);
  const kind = strictText(reader.take(reader.u8()));
  if (!isKind(kind) || routeOf(kind) !== route) return undefined;
  return { kind, fields: parseFields(reader.sized(FIELDS_MAX)), bytes: reader.rest() };
}
