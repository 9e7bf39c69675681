/** A dead letter's payload, which may be anything, as something to read. */

export interface DeadLetter {
  id: string;
  ts: string;
  topic: string;
  /** In base64. */
  payload: string;
  reason: string;
}

export interface Payload {
  /** For a binary payload, its bytes in hex. */
  text: string;
  isBinary: boolean;
  isCut: boolean;
  bytes: number;
}

const CONTROL_CHARACTER = /[^\P{Cc}\t\n\r]/u;

/** Reads about `bytesMax` of it. */
export function readPayload(base64: string, bytesMax = Infinity): Payload {
  const head = atob(base64.slice(0, 4 * Math.ceil(bytesMax / 3)));
  const content = Uint8Array.from(head, (character) => character.charCodeAt(0));
  const bytes =
    (3 * base64.length) / 4 - (base64.endsWith('==') ? 2 : base64.endsWith('=') ? 1 : 0);
  const isCut = content.length < bytes;
  try {
    // As a stream, a character that the cut divides is no fault.
    const text = new TextDecoder('utf-8', { fatal: true }).decode(content, { stream: isCut });
    if (!CONTROL_CHARACTER.test(text)) return { text, isBinary: false, isCut, bytes };
  } catch {
    // It is not UTF-8.
  }
  const text = Array.from(content, (byte) => byte.toString(16).padStart(2, '0')).join(' ');
  return { text, isBinary: true, isCut, bytes };
}
