// The published scenarios for whole rooms. The page's code plays every member that a page can be;
// src/room/door_tool.c is the relay, the founder, the owners and the agents.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { test } from "node:test";
import sodium from "libsodium-wrappers-sumo";
import published from "../../../tests/vectors/door_scenarios.json";
import { concat, fromHex, toHex, u64, utf8 } from "../base/bytes";
import { Refusal, splitWord } from "../base/text";
import { type Kind, Route, routeOf } from "../wire/frame";
import { type Invite, parseInvite } from "../wire/invite";
import { identityFromSeed, KEY_SIZE } from "../wire/keys";
import { Connection } from "./connection";
import { type Membership, Room } from "./room";

const TOOL = process.env.DOOR_TOOL ?? "";
const NOT_FOR_A_PAGE = /^bot |^\w+ (summons|sponsors)/;

interface Scenario {
  name: string;
  guarded: boolean;
  steps: string[];
}

/** A page has more ways to come back than a terminal. */
const RELOADS: Scenario[] = [
  {
    name: "a reload keeps a place at the door",
    guarded: true,
    steps: [
      "ann joins",
      "bob joins",
      "bob reloads",
      "bob is waiting",
      "ann admits bob",
      "bob is in",
    ],
  },
  {
    name: "a reload needs no founder, and still enforces the list",
    guarded: true,
    steps: [
      ...[
        "ann joins",
        "ann issues v view",
        "bob joins",
        "ann admits bob",
        "cat joins v",
        "ann drops",
      ],
      ...[
        "bob reloads",
        "bob is waiting",
        "time passes 5",
        "bob is in",
        "bob hears may be reading",
      ],
      ...["cat forges chat", "bob reads"],
    ],
  },
  {
    name: "a reload finds a room that has moved too often to leave a porch",
    guarded: true,
    steps: [
      ...["ann joins", "bob joins", "ann admits bob", "bob drops"],
      ...Array.from({ length: 6 }, () => ["ann unlocks", "ann locks"]).flat(),
      ...["ann says late", "bob reloads", "time passes 1", "bob reads late"],
    ],
  },
];

class Clock {
  now = 0;
  private readonly timers = new Set<{ at: number; run: () => void }>();

  install(): void {
    const start = Date.now();

    Date.now = () => start + this.now;
    performance.now = () => this.now;
    Object.assign(globalThis, {
      clearTimeout: (timer: never) => this.timers.delete(timer),
      setTimeout: (run: () => void, span: number) => {
        const timer = { at: this.now + span, run };
        this.timers.add(timer);
        return timer;
      },
    });
  }

  advance(span: number): void {
    this.now += span;
    for (const timer of [...this.timers])
      if (timer.at <= this.now && this.timers.delete(timer)) timer.run();
  }
}

interface Socket {
  onmessage?: ((event: { data: ArrayBuffer }) => void) | null;
  onclose?: (() => void) | null;
}

class Guest {
  readonly room: Room;
  readonly connection: Connection;
  readonly lines: string[] = [];
  heard = "";
  hasEnded = false;

  constructor(name: string, seed: number, invite: Invite, membership?: Membership) {
    const identity = identityFromSeed(concat(seed, new Uint8Array(KEY_SIZE - 1)));
    // Its socket knows whose it is by the folder.
    const room = (this.room = new Room(
      { ...invite, base: new URL(`http://relay:1/${name}/`) },
      identity,
      name,
    ));
    const hear = (text: string) => (this.heard += `${text}\n`);

    this.connection = new Connection(room);
    if (membership) room.resume(membership);
    room.chat.onLine.listen(({ text }) => this.lines.push(text));
    room.onNotice.listen(hear);
    room.entering.onWaiting.listen((isHere) =>
      hear(`waiting for ${room.entering.founderName}${isHere ? "" : ", who is away"}`),
    );
    this.connection.onEnded.listen(({ title, text }) => {
      this.hasEnded = true;
      hear(`${title.replace("This link", "the invite")}: ${text}`);
    });
    this.connection.connect();
  }

  /** A frame that would do harm if it were believed. */
  forge(kind: Kind): void {
    const { envelope, roster, self } = this.room;
    const harmful: Partial<Record<Kind, Uint8Array>> = {
      members: concat(u64(2n ** 63n), 1, 0, 0),
      move: fromHex(self.id),
    };
    const frame = {
      kind,
      fields: { state: "ready", sandbox: self.id },
      bytes: harmful[kind] ?? utf8("forged"),
    };

    if (routeOf(kind) !== Route.Link) envelope.post(frame);
    else for (const { id } of roster.present()) envelope.send(id, frame);
  }

  take(verb: string, rest: string): void {
    const { room } = this;
    const state = this.hasEnded ? "refused" : room.connected ? "in" : "waiting";
    const names = room.roster.present().map(({ name }) => name);
    const verbs: Partial<Record<string, () => void>> = {
      says: () => room.chat.say(rest),
      quits: () => this.connection.leave(),
      forges: () => this.forge(rest as Kind),
      is: () => assert.equal(state, rest),
      reads: () => assert.equal(this.lines.join(" "), rest),
      sees: () => assert.deepEqual(names.sort(), rest.split(" ").sort()),
      hears: () => assert(this.heard.includes(rest)),
      never_hears: () => assert(!this.heard.includes(rest)),
      cannot_say: () => assert.throws(() => room.chat.say("no"), Refusal),
      has_no_sandbox: () => assert.equal(room.custody.sandbox, undefined),
    };
    assert(verbs[verb], "no such verb");
    verbs[verb]();
  }
}

class Bed {
  private readonly clock = new Clock();
  private readonly tool;
  private readonly answers;
  private readonly joined: string[] = [];
  private readonly guests = new Map<string, Guest>();
  private readonly dropped = new Set<string>();
  private readonly sockets = new Map<string, Socket>();
  private readonly leaked = new Map<string, Invite>();
  private readonly orders: (() => Promise<unknown>)[] = [];

  constructor(private readonly scenario: Scenario) {
    const connect = (url: URL) => this.connect(url);

    this.tool = spawn(TOOL, scenario.guarded ? ["guarded"] : [], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.answers = createInterface(this.tool.stdout)[Symbol.asyncIterator]();
    this.clock.install();
    Object.assign(globalThis, {
      WebSocket: function (url: URL) {
        return connect(url);
      },
    });
  }

  async run(): Promise<void> {
    try {
      for (const line of this.scenario.steps) {
        await this.take(line).catch((cause: unknown) => {
          throw new Error(
            `'${line}': ${String(cause)}\n${this.guests.get(splitWord(line)[0])?.heard ?? ""}`,
          );
        });
        await this.settle();
      }
    } finally {
      this.tool.stdin.end();
    }
  }

  private connect(url: URL): Socket {
    const [, name = "", , room = ""] = url.pathname.split("/");
    const isCut = this.dropped.has(name);
    const later = (order: string) => isCut || this.orders.push(() => this.order(order));
    const socket = {
      onclose: null,
      send: (message: Uint8Array) => later(`send ${name} ${toHex(message)}`),
      close: () => later(`cut ${name}`),
    };

    if (!isCut) this.orders.push(() => Promise.resolve(this.sockets.set(name, socket)));
    later(`open ${name} ${room}`);
    return socket;
  }

  /** Returns the invite, if the answer has one. */
  private async order(order: string): Promise<string> {
    let invite = "";

    this.tool.stdin.write(`${order}\n`);
    for (;;) {
      const answer = await this.answers.next();
      assert(!answer.done, "the tool has failed");
      const [name, rest] = splitWord(answer.value);
      if (!name) return invite;
      if (name === "invite") invite = rest;
      else this.sockets.get(name)?.onmessage?.({ data: concat(fromHex(rest)).buffer });
    }
  }

  private async settle(): Promise<void> {
    while (this.orders.length) await this.orders.shift()?.();
  }

  private drop(name: string): void {
    this.dropped.add(name);
    this.sockets.get(name)?.onclose?.();
  }

  private start(name: string, invite: Invite, membership?: Membership): void {
    this.guests.get(name)?.connection.end({ title: "", text: "" });
    this.dropped.delete(name);
    this.clock.advance(1);
    this.guests.set(name, new Guest(name, this.joined.indexOf(name) + 1, invite, membership));
  }

  private isPage(name: string): boolean {
    const needsMore = (line: string) => line.startsWith(`${name} `) && NOT_FOR_A_PAGE.test(line);
    return this.joined.indexOf(name) > 0 && !this.scenario.steps.some(needsMore);
  }

  private async take(line: string): Promise<void> {
    const [name, words] = splitWord(line);
    const [verb, rest] = splitWord(words);
    const guest = this.guests.get(name);

    if (verb === "joins") this.joined.push(name);
    if (name === "relay") for (const each of this.guests.keys()) this.drop(each);
    if (name === "time") {
      for (let left = Number(rest); left; left--) {
        await this.order("step time passes 1");
        this.clock.advance(1000);
        await this.settle();
      }
    } else if (!this.isPage(name) || verb.endsWith("drive") || verb === "drives") {
      await this.settle();
      await this.order(`step ${line}`);
    } else if (!guest || verb === "restarts") {
      const text = await this.order(`seat ${name} ${rest}`);
      this.start(
        name,
        this.leaked.get(rest) ?? parseInvite(new URL(text.replace("hackhouse", "http"))),
      );
    } else if (verb === "reloads") {
      const { envelope, entering, membership } = guest.room;
      this.start(name, envelope.invite, entering.isMember ? membership : undefined);
    } else if (verb === "leaks") {
      const { invite, secret } = guest.room.envelope;
      this.leaked.set(rest, { ...invite, secret, isGuarded: false });
    } else if (verb === "drops") {
      this.drop(name);
    } else if (verb === "returns") {
      this.dropped.delete(name);
      guest.connection.connect();
    } else {
      guest.take(verb, rest);
    }
  }
}

await sodium.ready;
for (const scenario of [...published.scenarios, ...RELOADS])
  test(scenario.name, { skip: !TOOL && "DOOR_TOOL names no program" }, () =>
    new Bed(scenario).run(),
  );
