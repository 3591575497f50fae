/** The first byte of the messages of PostgreSQL's protocol that matter here. A start-up message has none. */
export const MESSAGE = {
  startup: 0,
  query: 0x51,
  sync: 0x53,
  terminate: 0x58,
  error: 0x45,
  ready: 0x5a,
} as const;

export const SYNC: Buffer = Buffer.from([MESSAGE.sync, 0, 0, 0, 4]);

/** Cuts off the whole messages. One that starts with a zero byte has no type before its length. */
export function splitMessages(bytes: Buffer): { readonly messages: Buffer[]; readonly rest: Buffer } {
  const messages: Buffer[] = [];
  let rest = bytes;
  while (rest.length >= 5) {
    const length = rest[0] === MESSAGE.startup ? rest.readUInt32BE(0) : 1 + rest.readUInt32BE(1);
    if (length < 5) throw new Error('This is not the PostgreSQL protocol.');
    if (length > rest.length) break;
    messages.push(rest.subarray(0, length));
    rest = rest.subarray(length);
  }
  return { messages, rest };
}

/** What a client may open with instead of starting a session. */
export function specialRequest(message: Buffer): 'cancel' | 'encryption' | undefined {
  if (message[0] !== MESSAGE.startup || message.readUInt16BE(4) !== 1234) return undefined;
  return message.readUInt16BE(6) === 5678 ? 'cancel' : 'encryption';
}
