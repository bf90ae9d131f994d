// Whether one name can be taken for another, by eye or as it is typed. As src/room/look.c.
import { fold } from "./text";

/** From scripts/lookalikes.py, as the page is bundled. */
declare const LOOKALIKES: Record<string, string>;

function skeleton(text: string): string {
  return Array.from(text.normalize("NFD"), (char) => LOOKALIKES[char] ?? char)
    .join("")
    .normalize("NFD");
}

export class Look {
  /** With case dropped last, as for "aIice", and first, as for "ALICE". */
  private readonly shapes: string[];

  constructor(name: string) {
    // People write "@bob" and "bob:" for bob.
    this.shapes = [skeleton(name), name].map((text) =>
      skeleton(fold(text)).replace(/^@+|[:,]+$/g, ""),
    );
  }

  /** It shows nothing, or could pass for a name with an id suffix. */
  get needsSuffix(): boolean {
    return this.shapes.some((shape) => !shape || shape.includes("#"));
  }

  isLike(other: Look): boolean {
    return this.shapes.some((shape, at) => shape === other.shapes[at]);
  }
}
