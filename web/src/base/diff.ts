// Splitting a unified diff into files, and each file into runs of lines of one kind.

/** So that a browser need only lay out the runs that are in view. */
const RUN_LINES_MAX = 200;
const FILE_HEADING = "diff --git ";

export type LineKind = "about" | "hunk" | "same" | "added" | "removed";

export interface DiffFile {
  /** Empty for any text before the first file. */
  path: string;
  added: number;
  removed: number;
  runs: { kind: LineKind; lines: string[] }[];
}

/** A heading ends in ` b/PATH`, or in ` "b/PATH"` for a path with odd bytes. */
function pathIn(heading: string): string {
  const names = heading.slice(FILE_HEADING.length);
  // Where both are one path, the middle is sure, whatever blanks the path holds.
  for (const rest of [names.slice(names.length >> 1), names]) {
    const [, quote, path] = / ("?)b\/(.*)$/s.exec(rest) ?? [];
    if (path) return quote ? path.slice(0, -1) : path;
  }
  return names;
}

/** Within a hunk, `--- x` is a removed line and no file's name. */
function kindOf(line: string, inHunk: boolean): LineKind {
  if (line.startsWith("@")) return "hunk";
  if (!inHunk || line.startsWith("\\")) return "about";
  return line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "same";
}

export function splitDiff(text: string): DiffFile[] {
  const files: DiffFile[] = [];
  let inHunk = false;

  for (const line of text.replace(/\n$/, "").split("\n")) {
    const isHeading = line.startsWith(FILE_HEADING);
    let file = files.at(-1);
    if (!file || isHeading) {
      file = { path: isHeading ? pathIn(line) : "", added: 0, removed: 0, runs: [] };
      files.push(file);
      inHunk = false;
    }
    const kind = kindOf(line, inHunk);
    const run = file.runs.at(-1);
    inHunk ||= kind === "hunk";
    if (kind === "added" || kind === "removed") file[kind]++;
    if (run?.kind === kind && run.lines.length < RUN_LINES_MAX) run.lines.push(line);
    else file.runs.push({ kind, lines: [line] });
  }
  return files;
}
