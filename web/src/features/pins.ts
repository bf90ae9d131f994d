// Lines that the room keeps for everyone. Each member holds them all. As src/room/pins.c.
import { concat, lenientText, toHex, u64, utf8 } from "../base/bytes";
import { LIMITS } from "../base/tables";
import { clean, Refusal } from "../base/text";
import { Timer } from "../base/timer";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import { Fields } from "../wire/frame";
import { hash, type Id, ID_SIZE, isId } from "../wire/keys";

const { PINS_MAX, PIN_BYTES_MAX, MEMBER_NAME_SIZE } = LIMITS;
/** Removals remembered, so that whoever was away does not bring a pin back. */
const GONE_MAX = 512;
const NUMBER_MAX = 1_000_000;
/** The founder tells a newcomer at once. The rest wait, and keep quiet with nothing to add. */
const WAIT_LEAST_MS = 300;
const WAIT_SPREAD_MS = 1000;

interface Pin {
  number: number;
  time: number;
  author: Id;
  name: string;
  /** Who says that it is the author's, unless the author or the founder has. */
  witness: string;
  text: string;
}

const idOf = ({ time, text }: Pin): Id =>
  toHex(hash(ID_SIZE, concat(u64(BigInt(time)), utf8(text))));

/** What we hold we pass on, and others drop a whole frame for one text that is not clean. */
const isClean = (text: string, bytes: number) =>
  utf8(text).length <= bytes && clean(utf8(text)) === text;

const isName = (text: string) => isClean(text, MEMBER_NAME_SIZE - 1) && !/[ \t\n]/.test(text);

function parse(bytes: Uint8Array): { pins: Pin[]; gone: Id[] } | undefined {
  let fields: Fields;
  try {
    fields = new Fields(JSON.parse(lenientText(bytes)));
  } catch {
    return undefined;
  }
  const gone = fields.list("gone");
  const pins = fields.list("pins").map((json) => {
    const pin = new Fields(json);
    return {
      number: pin.integer("number"),
      time: pin.integer("time"),
      author: pin.text("author"),
      name: pin.text("name"),
      witness: pin.text("witness"),
      text: pin.text("text"),
    };
  });
  const isWhole = ({ author, name, witness, text }: Pin) =>
    isId(author) && name && isName(name) && isName(witness) && text && isClean(text, PIN_BYTES_MAX);

  if (pins.length > PINS_MAX || gone.length > GONE_MAX) return undefined;
  return pins.every(isWhole) && gone.every(isId) ? { pins, gone } : undefined;
}

/** No later line can pass for another pin. */
function describe({ number, name, witness, text }: Pin): string {
  return `pin ${number}, by ${name}${witness && ` (says ${witness})`}: ${text.replaceAll("\n", "\n    ")}`;
}

export class Pins {
  private readonly all = new Map<Id, Pin>();
  /** Oldest first. */
  private gone: Id[] = [];
  private lastNumber = 0;
  private readonly telling = new Timer(() => this.tell());

  constructor(private readonly room: Room) {
    room.handle("pins", (from, { frame }) => {
      const told = parse(frame.bytes);
      if (told) this.merge(from, told.pins, told.gone, frame.fields.flag("removed"));
    });
    room.onEntered.listen(() => this.tell());
    room.onFreshLink.listen(() => {
      if (!this.telling.pending) this.telling.start(WAIT_LEAST_MS + Math.random() * WAIT_SPREAD_MS);
    });
  }

  /** Empty if there are none. */
  get text(): string {
    return this.inOrder.map(describe).join("\n");
  }

  add(typed: string): void {
    const { self } = this.room;
    const text = clean(utf8(typed.trim()));
    const pin = {
      number: 0,
      time: Date.now(),
      author: self.id,
      name: self.name,
      witness: "",
      text,
    };
    const same = this.inOrder.find((other) => other.text === text);
    const size = utf8(text).length;

    if (!text) throw new Refusal("Usage: /pin TEXT");
    if (size > PIN_BYTES_MAX)
      throw new Refusal(
        `Not pinned: it is ${size} bytes, and the limit is ${PIN_BYTES_MAX}. Send it as a file.`,
      );
    this.room.needVoice();
    this.room.needConnection();
    if (same) throw new Refusal(`That is pin ${same.number} already.`);
    if (this.all.size === PINS_MAX)
      throw new Refusal(`Not pinned: a room holds ${PINS_MAX} pins; /unpin one first.`);
    while (this.gone.includes(idOf(pin))) pin.time++;
    this.insert(pin);
    this.tell();
  }

  remove(word: string): void {
    const pin = this.inOrder.find(({ number }) => String(number) === word);

    if (!word) throw new Refusal("Usage: /unpin NUMBER");
    this.room.needVoice();
    this.room.needConnection();
    if (!pin) throw new Refusal(`There is no pin ${word}; /pins lists them.`);
    this.takeAway(idOf(pin), this.room.self, true);
    this.tell(true);
  }

  private get inOrder(): Pin[] {
    return [...this.all.values()].sort((a, b) => a.number - b.number);
  }

  private show(from: Member, text: string, kind?: "pin"): void {
    if (this.room.mayShow(from, utf8(text))) this.room.notify(text, kind);
  }

  private insert(pin: Pin, from = this.room.self): void {
    const taken = new Set(this.inOrder.map(({ number }) => number));

    for (
      let next = this.lastNumber;
      pin.number < 1 || pin.number > NUMBER_MAX || taken.has(pin.number);
    )
      pin.number = next = (next % NUMBER_MAX) + 1;
    this.lastNumber = Math.max(this.lastNumber, pin.number);
    this.all.set(idOf(pin), pin);
    this.show(from, describe(pin), "pin");
  }

  private takeAway(id: Id, from: Member, isNews: boolean): void {
    const pin = this.all.get(id);

    if (this.gone.includes(id)) return;
    this.gone = [...this.gone, id].slice(-GONE_MAX);
    this.all.delete(id);
    if (pin)
      this.show(
        from,
        `${from.name} ${isNews ? "" : "says that someone "}took away ${describe(pin)}`,
      );
  }

  private take(pin: Pin, from: Member): void {
    const id = idOf(pin);
    const held = this.all.get(id);
    const isFounders = from.id === this.room.envelope.invite.founder;

    if (pin.author === from.id) Object.assign(pin, { name: from.name, witness: "" });
    else if (!isFounders) pin.witness = from.name;
    if (held?.witness && !pin.witness && (isFounders || held.author === pin.author))
      this.all.set(id, { ...pin, number: held.number });
    if (held || this.gone.includes(id)) return;
    if (this.all.size < PINS_MAX) this.insert(pin, from);
    else
      this.show(
        from,
        `${from.name} has one more than fits here, and it is not kept: ${describe(pin)}`,
      );
  }

  private merge(from: Member, pins: Pin[], gone: Id[], hasRemoved: boolean): void {
    const told = new Set(pins.map(idOf));

    for (const id of gone) this.takeAway(id, from, hasRemoved && id === gone.at(-1));
    for (const pin of pins) this.take(pin, from);
    const isAll = told.size === this.all.size && [...told].every((id) => this.all.has(id));
    if (isAll && gone.length >= this.gone.length) this.telling.stop();
  }

  private tell(removed = false): void {
    const { gone, inOrder: pins } = this;

    this.telling.stop();
    if (pins.length || gone.length)
      this.room.post({
        kind: "pins",
        fields: { removed },
        bytes: utf8(JSON.stringify({ pins, gone })),
      });
  }
}
