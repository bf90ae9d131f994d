// Finding the fenced code in a message.

/** Each block is an element on the page. Past this many, fences are left as text. */
const BLOCKS_MAX = 200;
const OPENING = /^```[^`]*$/;

export interface Block {
  isCode: boolean;
  text: string;
}

/** Code that is never closed runs to the end, as it does while an agent is writing it. */
export function splitFences(text: string): Block[] {
  const blocks: Block[] = [];
  let lines: string[] = [];
  let isCode = false;
  let fences = 0;
  const endBlock = () => {
    if (lines.length) blocks.push({ isCode, text: lines.join("\n") });
    lines = [];
  };

  for (const line of text.split("\n")) {
    if (isCode ? line.trimEnd() === "```" : fences < BLOCKS_MAX && OPENING.test(line)) {
      endBlock();
      isCode = !isCode;
      fences++;
    } else {
      lines.push(line);
    }
  }
  endBlock();
  return blocks.length ? blocks : [{ isCode: false, text }];
}
