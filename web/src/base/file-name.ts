// The name under which an offered file is saved.
import { utf8 } from "./bytes";
import { LIMITS } from "./tables";
import { cleanLine } from "./text";

/** A browser adds to the name while it saves, and numbers one that is taken. */
const BYTES_MAX = LIMITS.FILE_NAME_MAX - 55;
const EXTENSION = /(?<=.)(?:\.tar)?\.[^.]{1,15}$/su;

export function safeFileName(offered: string, isFolder: boolean): string {
  const name =
    (cleanLine(offered).replace(/[/\\]|\p{Cf}/gu, "_") || "file") + (isFolder ? ".tar" : "");
  const extension = EXTENSION.exec(name)?.[0] ?? "";
  const stem = name.slice(0, name.length - extension.length);
  const { read } = new TextEncoder().encodeInto(
    stem,
    new Uint8Array(BYTES_MAX - utf8(extension).length),
  );
  return stem.slice(0, read) + extension;
}
