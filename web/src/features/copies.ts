// /sbx get: a file or folder of the sandbox, as a download. All that comes is the sandbox's word.
import { concat } from "../base/bytes";
import { safeFileName } from "../base/file-name";
import { clean, cleanLine, sizeText } from "../base/text";
import type { Room } from "../room/room";

/** It is held in memory, and no card offers to cancel it. */
const SIZE_MAX = 128 * 1024 ** 2;
const TAR_SKIPPED_SOME = 2;
const REMARKS_MAX = 1000;

interface Copy {
  name: string;
  content: Uint8Array;
  /** What tar had to say of the files that it left out. */
  remarks: string;
}

/** All that the owner wrote, or what is wrong with it. */
function readCopy(path: string, bytes: Uint8Array): Copy | string {
  const start = bytes.indexOf(0) + 1;
  const [, kind, size] = clean(bytes.subarray(0, start)).split(" ");
  const last = /([^/]*)\/*$/.exec(path)?.[1] ?? "";
  const name = safeFileName(/^(\.{0,2}|~)$/.test(last) ? "sandbox" : last, kind === "folder");

  if (kind !== "folder")
    return start && bytes.length - start === Number(size)
      ? { name, content: bytes.subarray(start), remarks: "" }
      : "it changed while it was read; copy it again";
  const end = bytes.lastIndexOf(0);
  const [, status, said = ""] = /^(\d+)\n(.*)/s.exec(clean(bytes.subarray(end + 1))) ?? [];
  return end >= start && Number(status) <= TAR_SKIPPED_SOME && !said.includes("not recoverable")
    ? { name, content: bytes.subarray(start, end), remarks: cleanLine(said.trim(), REMARKS_MAX) }
    : "tar stopped inside the sandbox; copy it again";
}

export function getCopy(room: Room, path: string, save: (name: string, blob: Blob) => void): void {
  room.needConnection();
  const { id, owner } = room.needSandbox();
  const stream = room.streams.open(owner, "copy", { op: "get", paths: [path], sandbox: id });
  const parts: Uint8Array[] = [];
  let size = 0;

  stream.onData = (bytes) => {
    size += bytes.length;
    if (size > SIZE_MAX) stream.reset(`the page takes ${sizeText(SIZE_MAX)} at most`);
    else parts.push(bytes.slice());
  };
  stream.onEnd = () => stream.end();
  void stream.closed.then((outcome) => {
    const copy = outcome.how === "done" ? readCopy(path, concat(...parts)) : outcome.reason;

    if (typeof copy === "string") {
      room.complain(`${path} was not copied: ${copy}`);
      return;
    }
    // The type keeps a browser from ever showing it.
    save(copy.name, new Blob([copy.content.slice()], { type: "application/octet-stream" }));
    if (copy.remarks) room.complain(`${copy.name} may lack something: ${copy.remarks}`);
    else room.notify(`${copy.name} is in your downloads.`);
  });
}
